// Package dalang runs Go functions in dalang's plans.
//
// A program names its functions and calls [Serve]. dalang starts it as a worker, once for each core that it uses, and
// passes it batches of rows:
//
//	func main() {
//		dalang.Serve(dalang.Functions{
//			"length": dalang.Map(func(text string) (int, error) { return len(text), nil }),
//		})
//	}
//
// A row is a struct, whose exported fields take columns by name, or any other supported type for rows of one column.
// A field's column is its name in snake_case, unless a tag says otherwise: `dalang:"name"`, `dalang:"name,DATE"`,
// `dalang:",DECIMAL(12,2)"` or `dalang:"-"`. The SQL type is that of results; inputs have the column's own.
//
// A conversion keeps its value or fails the job. Only a pointer can be NULL. docs/go.md has the table of types.
package dalang
