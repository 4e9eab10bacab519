package dalang

// Go's types and SQL's, as Arrow carries them.

import (
	"fmt"
	"math/big"
	"reflect"
	"strings"
	"time"
	"unicode"

	"github.com/apache/arrow-go/v18/arrow"
)

// Interval is SQL's INTERVAL, with Months, Days and Nanoseconds. It keeps whole microseconds.
type Interval = arrow.MonthDayNanoInterval

// Round returns number with so many digits after the point, and halves away from zero, as SQL's round() does.
// A DECIMAL result is never rounded silently.
func Round(number *big.Rat, scale int) *big.Rat {
	rounded, _ := new(big.Rat).SetString(number.FloatString(scale))
	return rounded
}

const widestDecimal = 38

var (
	timeType     = reflect.TypeFor[time.Time]()
	durationType = reflect.TypeFor[time.Duration]()
	intervalType = reflect.TypeFor[Interval]()
	ratType      = reflect.TypeFor[big.Rat]()
	bigIntType   = reflect.TypeFor[big.Int]()
)

// scalars are the SQL types without parameters.
var scalars = map[string]arrow.DataType{
	"BOOLEAN":      arrow.FixedWidthTypes.Boolean,
	"TINYINT":      arrow.PrimitiveTypes.Int8,
	"SMALLINT":     arrow.PrimitiveTypes.Int16,
	"INTEGER":      arrow.PrimitiveTypes.Int32,
	"BIGINT":       arrow.PrimitiveTypes.Int64,
	"UTINYINT":     arrow.PrimitiveTypes.Uint8,
	"USMALLINT":    arrow.PrimitiveTypes.Uint16,
	"UINTEGER":     arrow.PrimitiveTypes.Uint32,
	"UBIGINT":      arrow.PrimitiveTypes.Uint64,
	"FLOAT":        arrow.PrimitiveTypes.Float32,
	"DOUBLE":       arrow.PrimitiveTypes.Float64,
	"VARCHAR":      arrow.BinaryTypes.String,
	"BLOB":         arrow.BinaryTypes.Binary,
	"DATE":         arrow.FixedWidthTypes.Date32,
	"TIME":         arrow.FixedWidthTypes.Time64us,
	"TIMESTAMP":    &arrow.TimestampType{Unit: arrow.Microsecond},
	"TIMESTAMP_S":  &arrow.TimestampType{Unit: arrow.Second},
	"TIMESTAMP_MS": &arrow.TimestampType{Unit: arrow.Millisecond},
	"TIMESTAMP_NS": &arrow.TimestampType{Unit: arrow.Nanosecond},
	"TIMESTAMPTZ":  &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "UTC"},
	"INTERVAL":     arrow.FixedWidthTypes.MonthDayNanoInterval,
}

var scalarOfKind = map[reflect.Kind]string{
	reflect.Bool: "BOOLEAN", reflect.String: "VARCHAR", reflect.Float32: "FLOAT", reflect.Float64: "DOUBLE",
	reflect.Int8: "TINYINT", reflect.Int16: "SMALLINT", reflect.Int32: "INTEGER", reflect.Int64: "BIGINT", reflect.Int: "BIGINT",
	reflect.Uint8: "UTINYINT", reflect.Uint16: "USMALLINT", reflect.Uint32: "UINTEGER", reflect.Uint64: "UBIGINT", reflect.Uint: "UBIGINT",
}

// scalarOf is the SQL type that t gives without a tag, or "" if it is no scalar.
func scalarOf(t reflect.Type) string {
	switch {
	case t == timeType:
		return "TIMESTAMP"
	case t == durationType || t == intervalType:
		return "INTERVAL"
	case t == bigIntType:
		return "DECIMAL(38,0)"
	case t == ratType:
		return "DECIMAL"
	case isBytes(t):
		return "BLOB"
	}
	return scalarOfKind[t.Kind()]
}

func isBytes(t reflect.Type) bool {
	return t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8
}
func isRecord(t reflect.Type) bool { return t.Kind() == reflect.Struct && scalarOf(t) == "" }

func isInteger(t reflect.Type) bool {
	return t.Kind() >= reflect.Int && t.Kind() <= reflect.Uint64 && t != durationType
}

func isFloat(t reflect.Type) bool { return t.Kind() == reflect.Float32 || t.Kind() == reflect.Float64 }

// parseScalar returns nil if text is not a scalar type.
func parseScalar(text string) arrow.DataType {
	text = strings.ToUpper(strings.ReplaceAll(text, " ", ""))
	var width, scale int32
	if _, err := fmt.Sscanf(text, "DECIMAL(%d,%d)", &width, &scale); err != nil {
		return scalars[text]
	}
	if width < 1 || width > widestDecimal || scale < 0 || scale > width || !strings.HasSuffix(text, ")") {
		return nil
	}
	return &arrow.Decimal128Type{Precision: width, Scale: scale}
}

// sqlType spells a type as SQL does, which leaves out what does not matter: what may be NULL, and a list's item's name.
func sqlType(t arrow.DataType) string {
	switch t := t.(type) {
	case *arrow.Decimal128Type:
		return fmt.Sprintf("DECIMAL(%d,%d)", t.Precision, t.Scale)
	case *arrow.ListType:
		return sqlType(t.Elem()) + "[]"
	case *arrow.FixedSizeListType:
		return fmt.Sprintf("%s[%d]", sqlType(t.Elem()), t.Len())
	case *arrow.MapType:
		return fmt.Sprintf("MAP(%s, %s)", sqlType(t.KeyType()), sqlType(t.ItemType()))
	case *arrow.StructType:
		return "STRUCT" + spellFields(t.Fields())
	}
	for name, scalar := range scalars {
		if arrow.TypeEqual(t, scalar) {
			return name
		}
	}
	return t.String()
}

func spell(schema *arrow.Schema) string { return spellFields(schema.Fields()) }

func spellFields(fields []arrow.Field) string {
	parts := make([]string, len(fields))
	for i, field := range fields {
		parts[i] = field.Name + " " + sqlType(field.Type)
	}
	return "(" + strings.Join(parts, ", ") + ")"
}

func sameTypes(a, b *arrow.Schema) bool {
	if a.NumFields() != b.NumFields() {
		return false
	}
	for i := range a.NumFields() {
		if x, y := a.Field(i).Type, b.Field(i).Type; !arrow.TypeEqual(x, y) && sqlType(x) != sqlType(y) {
			return false
		}
	}
	return true
}

// member is a field of a Go struct that stands for a column.
type member struct {
	name    string
	goName  string // Empty if a tag names the column.
	sqlType string // From its tag.
	index   []int
	goType  reflect.Type
}

// membersOf gives an embedded struct's members as the outer one's.
func membersOf(t reflect.Type) (all []member) {
	for i := range t.NumField() {
		field := t.Field(i)
		tag := field.Tag.Get("dalang")
		m := member{index: field.Index, goType: field.Type}
		m.name, m.sqlType, _ = strings.Cut(tag, ",")
		if field.Anonymous && tag == "" && isRecord(field.Type) {
			for _, inner := range membersOf(field.Type) {
				inner.index = append([]int{i}, inner.index...)
				all = append(all, inner)
			}
		} else if field.IsExported() && tag != "-" {
			if m.name == "" {
				m.name, m.goName = snakeCase(field.Name), field.Name
			}
			all = append(all, m)
		}
	}
	return all
}

// snakeCase makes customer_id of CustomerID, and http_status of HTTPStatus.
func snakeCase(name string) string {
	letters := []rune(name)
	var result strings.Builder
	for i, letter := range letters {
		if i > 0 && unicode.IsUpper(letter) && letters[i-1] != '_' {
			rest := letters[i+1:]
			startsWord := len(rest) > 0 && unicode.IsLower(rest[0]) && string(rest) != "s" // IDs is one word.
			if !unicode.IsUpper(letters[i-1]) || startsWord {
				result.WriteByte('_')
			}
		}
		result.WriteRune(unicode.ToLower(letter))
	}
	return result.String()
}
