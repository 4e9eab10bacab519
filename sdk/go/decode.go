package dalang

// Arrow's columns to Go's values.

import (
	"bytes"
	"math"
	"math/big"
	"reflect"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

const secondsInDay = 24 * 60 * 60

// decoder sets to, which is zero, from one value of a column.
type decoder func(column arrow.Array, row int, to reflect.Value) error

// rowReader is the same for a whole row.
type rowReader func(columns []arrow.Array, row int, to reflect.Value) error

func newRowReader(schema *arrow.Schema, t reflect.Type) (rowReader, error) {
	if isRecord(t) {
		sources, err := findSources(schema.Fields(), t, "")
		return func(columns []arrow.Array, row int, to reflect.Value) error {
			for _, s := range sources {
				if err := s.decode(columns[s.position], row, to.FieldByIndex(s.index)); err != nil {
					return err
				}
			}
			return nil
		}, err
	}
	if schema.NumFields() != 1 {
		return nil, usageErrorf("%v takes 1 column, but there are %d: %s", t, schema.NumFields(), spell(schema))
	}
	decode, err := newDecoder(schema.Field(0).Type, t, schema.Field(0).Name)
	return func(columns []arrow.Array, row int, to reflect.Value) error { return decode(columns[0], row, to) }, err
}

func eachRow[Row any](reader rowReader, batch arrow.RecordBatch, visit func(Row) error) error {
	var row, zero Row
	value, columns := reflect.ValueOf(&row).Elem(), batch.Columns()
	for i := range int(batch.NumRows()) {
		row = zero
		if err := reader(columns, i, value); err != nil {
			return err
		}
		if err := visit(row); err != nil {
			return err
		}
	}
	return nil
}

// source is where a struct's member comes from.
type source struct {
	position int
	index    []int
	decode   decoder
}

func findSources(fields []arrow.Field, t reflect.Type, prefix string) (sources []source, err error) {
	members := membersOf(t)
	if len(members) == 0 && t.NumField() > 0 {
		return nil, usageErrorf("%v has no exported fields", t)
	}
	for _, m := range members {
		var exact, alike []int
		for i, field := range fields {
			if field.Name == m.name {
				exact = append(exact, i)
			} else if strings.EqualFold(field.Name, m.name) || (m.goName != "" && strings.EqualFold(field.Name, m.goName)) {
				alike = append(alike, i)
			}
		}
		if exact == nil {
			exact = alike
		}
		if len(exact) == 0 {
			return nil, usageErrorf("there is no column %q among %s", prefix+m.name, spellFields(fields))
		}
		if len(exact) > 1 {
			return nil, usageErrorf("there are several columns called %q", prefix+m.name)
		}
		field := fields[exact[0]]
		decode, err := newDecoder(field.Type, m.goType, prefix+field.Name)
		if err != nil {
			return nil, err
		}
		sources = append(sources, source{exact[0], m.index, decode})
	}
	return sources, nil
}

// newDecoder makes one for the column that messages call path.
func newDecoder(from arrow.DataType, t reflect.Type, path string) (decoder, error) {
	if t.Kind() == reflect.Pointer {
		decode, err := newDecoder(from, t.Elem(), path)
		return func(column arrow.Array, row int, to reflect.Value) error {
			if column.IsNull(row) {
				return nil
			}
			to.Set(reflect.New(t.Elem()))
			return decode(column, row, to.Elem())
		}, err
	}
	decode, err := nestedDecoder(from, t, path)
	if read := scalarReader(from, t); read != nil {
		decode = func(column arrow.Array, row int, to reflect.Value) error {
			if read(column, row, to) {
				return nil
			}
			return dataErrorf("the column %q has the value %s, which %v cannot hold", path, show(column, row), t)
		}
	}
	if decode == nil && err == nil {
		err = usageErrorf("the column %q is %s, but the function takes %v. Cast it first.", path, sqlType(from), t)
	}
	return func(column arrow.Array, row int, to reflect.Value) error {
		if column.IsNull(row) {
			return dataErrorf("the column %q is NULL, which %v cannot hold; use *%v", path, t, t)
		}
		return decode(column, row, to)
	}, err
}

func show(column arrow.Array, row int) string {
	switch column.(type) {
	case *array.Date32, *array.Timestamp:
		return "infinity" // No other fails.
	}
	return column.ValueStr(row)
}

// nestedDecoder returns nil if the types are not both lists, maps or structs.
func nestedDecoder(from arrow.DataType, t reflect.Type, path string) (decoder, error) {
	switch from := from.(type) {
	case *arrow.StructType:
		if !isRecord(t) {
			break
		}
		sources, err := findSources(from.Fields(), t, path+".")
		return func(column arrow.Array, row int, to reflect.Value) error {
			for _, s := range sources {
				if err := s.decode(column.(*array.Struct).Field(s.position), row, to.FieldByIndex(s.index)); err != nil {
					return err
				}
			}
			return nil
		}, err
	case *arrow.MapType:
		if t.Kind() == reflect.Map {
			return mapDecoder(from, t, path)
		}
		return listDecoder(from.Elem(), t, path)
	case *arrow.ListType:
		return listDecoder(from.Elem(), t, path)
	case *arrow.FixedSizeListType:
		return listDecoder(from.Elem(), t, path)
	}
	return nil, nil
}

func listDecoder(item arrow.DataType, t reflect.Type, path string) (decoder, error) {
	if t.Kind() != reflect.Slice && t.Kind() != reflect.Array {
		return nil, nil
	}
	decode, err := newDecoder(item, t.Elem(), path+"[]")
	return func(column arrow.Array, row int, to reflect.Value) error {
		lists := column.(array.ListLike)
		first, end := lists.ValueOffsets(row)
		count := int(end - first)
		if t.Kind() == reflect.Slice {
			to.Set(reflect.MakeSlice(t, count, count))
		} else if count != t.Len() {
			return dataErrorf("the column %q has a list of %s, which %v cannot hold", path, counted(count, "item"), t)
		}
		for i := range count {
			if err := decode(lists.ListValues(), int(first)+i, to.Index(i)); err != nil {
				return err
			}
		}
		return nil
	}, err
}

func mapDecoder(from *arrow.MapType, t reflect.Type, path string) (decoder, error) {
	decodeKey, err := newDecoder(from.KeyType(), t.Key(), path+".key")
	if err != nil {
		return nil, err
	}
	decodeValue, err := newDecoder(from.ItemType(), t.Elem(), path+".value")
	return func(column arrow.Array, row int, to reflect.Value) error {
		entries := column.(*array.Map)
		first, end := entries.ValueOffsets(row)
		to.Set(reflect.MakeMapWithSize(t, int(end-first)))
		for i := int(first); i < int(end); i++ {
			key, value := reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
			if err := decodeKey(entries.Keys(), i, key); err != nil {
				return err
			}
			if err := decodeValue(entries.Items(), i, value); err != nil {
				return err
			}
			to.SetMapIndex(key, value)
		}
		return nil
	}, err
}

// valueReader is a decoder of a scalar that is not NULL. It says whether the value fits.
type valueReader func(column arrow.Array, row int, to reflect.Value) bool

// converted makes a valueReader for columns of T. Buffers are read directly, so one serves all types of that layout.
func converted[T arrow.FixedWidthType](set func(value T, to reflect.Value) bool) valueReader {
	return func(column arrow.Array, row int, to reflect.Value) bool {
		return set(arrow.GetValues[T](column.Data(), 1)[row], to)
	}
}

func assign[T any](to reflect.Value, value T) bool {
	*to.Addr().Interface().(*T) = value
	return true
}

// scalarReader returns nil if the types do not convert.
func scalarReader(from arrow.DataType, t reflect.Type) valueReader {
	switch id := from.ID(); {
	case id == arrow.BOOL && t.Kind() == reflect.Bool:
		return func(column arrow.Array, row int, to reflect.Value) bool {
			to.SetBool(column.(*array.Boolean).Value(row))
			return true
		}
	case id == arrow.STRING && t.Kind() == reflect.String:
		// Copies, so that a value which the function keeps does not keep its whole batch.
		return func(column arrow.Array, row int, to reflect.Value) bool {
			to.SetString(strings.Clone(column.(*array.String).Value(row)))
			return true
		}
	case id == arrow.BINARY && isBytes(t):
		return func(column arrow.Array, row int, to reflect.Value) bool {
			to.SetBytes(bytes.Clone(column.(*array.Binary).Value(row)))
			return true
		}
	case isInteger(t) || isFloat(t) || t == ratType || t == bigIntType:
		return numberReader(from, t)
	}
	return timeReader(from, t)
}

func numberReader(from arrow.DataType, t reflect.Type) valueReader {
	switch from := from.(type) {
	case *arrow.Int8Type:
		return converted(setSigned[int8])
	case *arrow.Int16Type:
		return converted(setSigned[int16])
	case *arrow.Int32Type:
		return converted(setSigned[int32])
	case *arrow.Int64Type:
		return converted(setSigned[int64])
	case *arrow.Uint8Type:
		return converted(setSigned[uint8])
	case *arrow.Uint16Type:
		return converted(setSigned[uint16])
	case *arrow.Uint32Type:
		return converted(setSigned[uint32])
	case *arrow.Uint64Type:
		return converted(func(value uint64, to reflect.Value) bool {
			if value <= math.MaxInt64 {
				return setSigned(int64(value), to)
			}
			return setWhole(new(big.Int).SetUint64(value), to)
		})
	case *arrow.Float32Type:
		if isFloat(t) {
			return converted(setFloat[float32])
		}
	case *arrow.Float64Type:
		if isFloat(t) {
			return converted(setFloat[float64])
		}
	case *arrow.Decimal128Type:
		if from.Scale != 0 && t != ratType {
			break
		}
		unit := powerOfTen(from.Scale)
		return func(column arrow.Array, row int, to reflect.Value) bool {
			digits := column.(*array.Decimal128).Value(row).BigInt()
			if t != ratType {
				return setWhole(digits, to)
			}
			to.Addr().Interface().(*big.Rat).SetFrac(digits, unit)
			return true
		}
	}
	return nil
}

func powerOfTen(exponent int32) *big.Int {
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(exponent)), nil)
}

func setSigned[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32](number T, to reflect.Value) bool {
	value := int64(number)
	switch {
	case to.CanInt():
		to.SetInt(value)
		return to.Int() == value
	case to.CanUint():
		to.SetUint(uint64(value))
		return value >= 0 && to.Uint() == uint64(value)
	case to.CanFloat():
		to.SetFloat(float64(value))
		return to.Float() < 0x1p63 && int64(to.Float()) == value
	}
	return setWhole(big.NewInt(value), to)
}

func setWhole(value *big.Int, to reflect.Value) bool {
	switch target := to.Addr().Interface().(type) {
	case *big.Int:
		target.Set(value)
		return true
	case *big.Rat:
		target.SetInt(value)
		return true
	}
	switch {
	case value.IsInt64():
		return setSigned(value.Int64(), to)
	case to.CanUint():
		to.SetUint(value.Uint64())
		return value.IsUint64() && to.Uint() == value.Uint64()
	case to.CanFloat():
		number, accuracy := value.Float64()
		return accuracy == big.Exact && setFloat(number, to)
	}
	return false
}

func setFloat[T float32 | float64](value T, to reflect.Value) bool {
	to.SetFloat(float64(value))
	return to.Float() == float64(value) || math.IsNaN(float64(value))
}

// The greatest value of a date or a timestamp, and its negative, stand for infinity.
func timeReader(from arrow.DataType, t reflect.Type) valueReader {
	switch id := from.ID(); {
	case id == arrow.DATE32 && t == timeType:
		return converted(func(days int32, to reflect.Value) bool {
			return days != math.MaxInt32 && days != -math.MaxInt32 && assign(to, time.Unix(int64(days)*secondsInDay, 0).UTC())
		})
	case id == arrow.TIMESTAMP && t == timeType:
		unit := from.(*arrow.TimestampType).Unit.Multiplier()
		inSecond := int64(time.Second / unit)
		return converted(func(ticks int64, to reflect.Value) bool {
			return ticks != math.MaxInt64 && ticks != -math.MaxInt64 &&
				assign(to, time.Unix(ticks/inSecond, ticks%inSecond*int64(unit)).UTC())
		})
	case id == arrow.TIME64 && t == durationType:
		unit := from.(*arrow.Time64Type).Unit.Multiplier()
		return converted(func(ticks int64, to reflect.Value) bool { return assign(to, time.Duration(ticks)*unit) })
	case id == arrow.INTERVAL_MONTH_DAY_NANO && t == intervalType:
		return converted(func(value Interval, to reflect.Value) bool { return assign(to, value) })
	case id == arrow.INTERVAL_MONTH_DAY_NANO && t == durationType:
		return converted(func(value Interval, to reflect.Value) bool {
			total := big.NewInt(int64(value.Days) * secondsInDay)
			total.Mul(total, big.NewInt(int64(time.Second))).Add(total, big.NewInt(value.Nanoseconds))
			return value.Months == 0 && total.IsInt64() && assign(to, time.Duration(total.Int64()))
		})
	}
	return nil
}
