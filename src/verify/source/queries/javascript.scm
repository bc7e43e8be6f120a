; TypeScript has the same.
(function_declaration name: (_) @head body: (_) @body) @function
(method_definition name: (_) @head body: (_) @body) @function
(variable_declarator name: (identifier) @head value: [(arrow_function body: (_) @body) (function_expression body: (_) @body)]) @function
(assignment_expression left: (member_expression property: (_) @head) right: [(arrow_function body: (_) @body) (function_expression body: (_) @body)]) @function
(class_declaration name: (_) @head body: (_) @body) @class
((call_expression function: (identifier) @_runner arguments: (arguments . (string) @head [(arrow_function body: (_) @body) (function_expression body: (_) @body)])) @test
  (#any-of? @_runner "it" "test"))
(call_expression function: (_) @head arguments: (_) @body) @call
(throw_statement) @assertion
(return_statement) @return
(if_statement condition: (_) @head consequence: [(return_statement) @body (statement_block (return_statement) @body)]) @branch
(ternary_expression condition: (_) @head consequence: (_) @body) @branch
(switch_case value: (_) @head body: (return_statement) @body) @branch
(pair key: (_) @head value: (_) @body) @entry
(import_statement source: (_) @head) @import
((call_expression function: (identifier) @_loader arguments: (arguments . (string) @head)) @import (#eq? @_loader "require"))
[(string) (template_string) (number) (true) (false) (null) (undefined)] @literal
(comment) @comment
