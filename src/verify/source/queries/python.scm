(function_definition name: (_) @head body: (_) @body) @function
(class_definition name: (_) @head body: (_) @body) @class
(call function: (_) @head arguments: (_) @body) @call
(assert_statement) @assertion
(raise_statement) @assertion
(return_statement) @return
(if_statement condition: (_) @head consequence: (block (return_statement) @body)) @branch
(elif_clause condition: (_) @head consequence: (block (return_statement) @body)) @branch
(conditional_expression . (_) @body . (_) @head . (_)) @branch
(case_clause (case_pattern) @head consequence: (block (return_statement) @body)) @branch
(pair key: (_) @head value: (_) @body) @entry
(import_statement name: (_) @head) @import
(import_from_statement module_name: (_) @head) @import
[(string) (integer) (float) (true) (false) (none)] @literal
(comment) @comment
(expression_statement . (string) .) @comment
