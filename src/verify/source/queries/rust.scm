(function_item name: (_) @head body: (_) @body) @function
(impl_item type: (_) @head body: (_) @body) @class
(mod_item name: (_) @head body: (_) @body) @module
(call_expression function: (_) @head arguments: (_) @body) @call
(macro_invocation macro: (_) @head (token_tree) @body) @call
; A call among a macro's arguments.
(token_tree (identifier) @head . (token_tree) @body @call)
(try_expression) @assertion
(return_expression) @return
(if_expression condition: (_) @head consequence: (_) @body) @branch
(match_arm pattern: (_) @head value: (_) @body) @branch
(attribute_item (attribute) @head) @attribute
[(string_literal) (raw_string_literal) (char_literal) (integer_literal) (float_literal) (boolean_literal)] @literal
[(line_comment) (block_comment)] @comment
