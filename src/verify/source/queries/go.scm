(function_declaration name: (_) @head body: (_) @body) @function
(method_declaration name: (_) @head body: (_) @body) @function
(call_expression function: (_) @head arguments: (_) @body) @call
(return_statement) @return
(if_statement condition: (_) @head consequence: (_) @body) @branch
(expression_case value: (_) @head (statement_list) @body) @branch
(keyed_element key: (_) @head value: (_) @body) @entry
[(interpreted_string_literal) (raw_string_literal) (rune_literal) (int_literal) (float_literal) (true) (false)] @literal
(comment) @comment
