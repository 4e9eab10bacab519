package dalang

// Go's values to Arrow's columns.

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

const (
	// A function's results go on once they are about this large, so that neither memory nor an offset runs out.
	batchBytes = 4 << 20
	valueBytes = 8
)

// encoder appends a value to a column.
type encoder func(to array.Builder, value reflect.Value) error

// rowWriter collects rows in batches.
type rowWriter[Row any] struct {
	encoding
	schema   *arrow.Schema
	columns  []target
	builders *array.RecordBuilder
	row      Row
	value    reflect.Value // Refers to row.
}

// target is where a struct's member goes.
type target struct {
	index  []int // Nil for the value itself.
	encode encoder
}

// encoding makes the encoders of one writer.
type encoding struct {
	bytes int            // About what they have appended.
	open  []reflect.Type // The types around the one at hand.
}

func newRowWriter[Row any]() (w *rowWriter[Row], err error) {
	w = &rowWriter[Row]{}
	w.value = reflect.ValueOf(&w.row).Elem()
	var fields []arrow.Field
	if t := w.value.Type(); isRecord(t) {
		fields, w.columns, err = w.members(t, "")
	} else {
		fields, w.columns = []arrow.Field{{Name: "value", Nullable: true}}, make([]target, 1)
		fields[0].Type, w.columns[0].encode, err = w.encoder(t, "", "value")
	}
	if err != nil {
		return nil, err
	}
	w.schema = arrow.NewSchema(fields, nil)
	w.builders = array.NewRecordBuilder(memory.DefaultAllocator, w.schema)
	return w, nil
}

func (w *rowWriter[Row]) add(row Row, give receiver) error {
	w.row = row
	for i, column := range w.columns {
		value := w.value
		if column.index != nil {
			value = value.FieldByIndex(column.index)
		}
		if err := column.encode(w.builders.Field(i), value); err != nil {
			return err
		}
	}
	if w.bytes += valueBytes * len(w.columns); w.bytes < batchBytes {
		return nil
	}
	return w.finish(give)
}

func (w *rowWriter[Row]) finish(give receiver) error {
	if w.bytes == 0 {
		return nil
	}
	w.bytes = 0
	return give(w.builders.NewRecordBatch())
}

func (e *encoding) members(t reflect.Type, prefix string) (fields []arrow.Field, targets []target, err error) {
	for _, m := range membersOf(t) {
		if slices.ContainsFunc(fields, func(f arrow.Field) bool { return strings.EqualFold(f.Name, m.name) }) {
			return nil, nil, usageErrorf("%v has two fields for the column %q", t, prefix+m.name)
		}
		dataType, encode, err := e.encoder(m.goType, m.sqlType, prefix+m.name)
		if err != nil {
			return nil, nil, err
		}
		fields = append(fields, arrow.Field{Name: m.name, Type: dataType, Nullable: true})
		targets = append(targets, target{m.index, encode})
	}
	if len(fields) == 0 {
		return nil, nil, usageErrorf("%v has no exported fields", t)
	}
	return fields, targets, nil
}

// encoder makes one for the column that messages call path. tag is the SQL type of the scalars in it, or "".
func (e *encoding) encoder(t reflect.Type, tag, path string) (arrow.DataType, encoder, error) {
	if scalar := scalarOf(t); scalar != "" {
		return e.scalar(t, cmp.Or(tag, scalar), path)
	}
	if slices.Contains(e.open, t) {
		return nil, nil, usageErrorf("%v holds itself, which no column can", t)
	}
	e.open = append(e.open, t)
	defer func() { e.open = e.open[:len(e.open)-1] }()

	switch t.Kind() {
	case reflect.Pointer:
		dataType, encode, err := e.encoder(t.Elem(), tag, path)
		return dataType, func(to array.Builder, value reflect.Value) error {
			if value.IsNil() {
				to.AppendNull()
				return nil
			}
			return encode(to, value.Elem())
		}, err
	case reflect.Slice, reflect.Array:
		return e.list(t, tag, path)
	case reflect.Map:
		return e.entries(t, tag, path)
	case reflect.Struct:
		if tag != "" {
			return nil, nil, usageErrorf("the column %q cannot be made %s from %v", path, tag, t)
		}
		fields, targets, err := e.members(t, path+".")
		return arrow.StructOf(fields...), func(to array.Builder, value reflect.Value) error {
			structs := to.(*array.StructBuilder)
			structs.Append(true)
			e.bytes += valueBytes * len(targets)
			for i, member := range targets {
				if err := member.encode(structs.FieldBuilder(i), value.FieldByIndex(member.index)); err != nil {
					return err
				}
			}
			return nil
		}, err
	}
	return nil, nil, usageErrorf("the column %q is a %v, for which SQL has no type", path, t)
}

func (e *encoding) list(t reflect.Type, tag, path string) (arrow.DataType, encoder, error) {
	item, encode, err := e.encoder(t.Elem(), tag, path+"[]")
	if err != nil {
		return nil, nil, err
	}
	var dataType arrow.DataType = arrow.ListOf(item)
	if t.Kind() == reflect.Array {
		if t.Len() == 0 {
			return nil, nil, usageErrorf("the column %q is a %v, for which SQL has no type", path, t)
		}
		dataType = arrow.FixedSizeListOf(int32(t.Len()), item)
	}
	return dataType, func(to array.Builder, value reflect.Value) error {
		lists := to.(array.ListLikeBuilder)
		lists.Append(true)
		e.bytes += valueBytes * value.Len()
		for i := range value.Len() {
			if err := encode(lists.ValueBuilder(), value.Index(i)); err != nil {
				return err
			}
		}
		return nil
	}, nil
}

// entries sorts a map by key: SQL's maps have an order, and Go's would differ from run to run.
func (e *encoding) entries(t reflect.Type, tag, path string) (arrow.DataType, encoder, error) {
	if t.Key().Kind() != reflect.String && !isInteger(t.Key()) {
		return nil, nil, usageErrorf("the column %q is a %v, but a map's keys must be strings or integers", path, t)
	}
	keyType, encodeKey, _ := e.encoder(t.Key(), "", path+".key")
	valueType, encodeValue, err := e.encoder(t.Elem(), tag, path+".value")
	if err != nil {
		return nil, nil, err
	}
	compare := func(a, b reflect.Value) int {
		switch {
		case a.CanInt():
			return cmp.Compare(a.Int(), b.Int())
		case a.CanUint():
			return cmp.Compare(a.Uint(), b.Uint())
		}
		return strings.Compare(a.String(), b.String())
	}
	return arrow.MapOf(keyType, valueType), func(to array.Builder, value reflect.Value) error {
		entries := to.(*array.MapBuilder)
		entries.Append(true)
		e.bytes += 2 * valueBytes * value.Len()
		for _, key := range slices.SortedFunc(slices.Values(value.MapKeys()), compare) {
			if err := encodeKey(entries.KeyBuilder(), key); err != nil {
				return err
			}
			if err := encodeValue(entries.ItemBuilder(), value.MapIndex(key)); err != nil {
				return err
			}
		}
		return nil
	}, nil
}

func (e *encoding) scalar(t reflect.Type, sql, path string) (arrow.DataType, encoder, error) {
	dataType := parseScalar(sql)
	if dataType == nil && t == ratType {
		return nil, nil, usageErrorf("the column %q needs a width and a scale, in a tag such as `dalang:\",DECIMAL(18,2)\"`", path)
	}
	var write valueWriter
	if dataType != nil {
		write = e.scalarWriter(t, dataType)
	}
	if write == nil {
		return nil, nil, usageErrorf("the column %q cannot be made %s from %v", path, sql, t)
	}
	return dataType, func(to array.Builder, value reflect.Value) error {
		if write(to, value) {
			return nil
		}
		shown, remedy := fmt.Sprint(value), ""
		switch {
		case t.Kind() == reflect.String:
			return dataErrorf("the column %q is not valid UTF-8; keep binary data in a []byte", path)
		case t == ratType:
			shown, remedy = valueAs[big.Rat](value).RatString(), "; see dalang.Round"
		case t == bigIntType:
			shown = valueAs[big.Int](value).String()
		}
		return dataErrorf("the column %q has the value %s, which %s cannot hold%s", path, shown, sqlType(dataType), remedy)
	}, nil
}

// valueWriter is an encoder of a scalar. It says whether the value fits.
type valueWriter func(to array.Builder, value reflect.Value) bool

// appending makes a valueWriter for columns of T.
func appending[T any](convert func(value reflect.Value) (T, bool)) valueWriter {
	return func(to array.Builder, value reflect.Value) bool {
		result, fits := convert(value)
		if fits {
			to.(interface{ Append(T) }).Append(result)
		}
		return fits
	}
}

func valueAs[T any](value reflect.Value) *T {
	if value.CanAddr() {
		return value.Addr().Interface().(*T)
	}
	held := value.Interface().(T)
	return &held
}

// scalarWriter returns nil if the types do not convert.
func (e *encoding) scalarWriter(t reflect.Type, to arrow.DataType) valueWriter {
	switch id := to.ID(); {
	case id == arrow.BOOL && t.Kind() == reflect.Bool:
		return appending(func(value reflect.Value) (bool, bool) { return value.Bool(), true })
	case id == arrow.STRING && t.Kind() == reflect.String:
		return appending(func(value reflect.Value) (string, bool) {
			e.bytes += value.Len()
			return value.String(), utf8.ValidString(value.String())
		})
	case id == arrow.BINARY && isBytes(t):
		return appending(func(value reflect.Value) ([]byte, bool) {
			e.bytes += value.Len()
			return value.Bytes(), true
		})
	case id == arrow.FLOAT32 && isFloat(t):
		return appending(toFloat[float32])
	case id == arrow.FLOAT64 && isFloat(t):
		return appending(toFloat[float64])
	case id == arrow.DECIMAL128 && (t == ratType || t == bigIntType):
		return decimalWriter(t, to.(*arrow.Decimal128Type))
	case isInteger(t):
		return integerWriters[id]
	}
	return timeWriter(t, to)
}

var integerWriters = map[arrow.Type]valueWriter{
	arrow.INT8: appending(toInteger[int8]), arrow.UINT8: appending(toInteger[uint8]),
	arrow.INT16: appending(toInteger[int16]), arrow.UINT16: appending(toInteger[uint16]),
	arrow.INT32: appending(toInteger[int32]), arrow.UINT32: appending(toInteger[uint32]),
	arrow.INT64: appending(toInteger[int64]), arrow.UINT64: appending(toInteger[uint64]),
}

func toInteger[T arrow.IntType | arrow.UintType](value reflect.Value) (T, bool) {
	if value.CanInt() {
		result := T(value.Int())
		return result, int64(result) == value.Int() && (result < 0) == (value.Int() < 0)
	}
	result := T(value.Uint())
	return result, uint64(result) == value.Uint() && result >= 0
}

func toFloat[T float32 | float64](value reflect.Value) (T, bool) {
	result := T(value.Float())
	return result, float64(result) == value.Float() || math.IsNaN(value.Float())
}

func decimalWriter(t reflect.Type, to *arrow.Decimal128Type) valueWriter {
	unit, limit := powerOfTen(to.Scale), powerOfTen(to.Precision)
	var digits, rest big.Int
	return appending(func(value reflect.Value) (decimal128.Num, bool) {
		if t == bigIntType {
			digits.Mul(valueAs[big.Int](value), unit)
		} else {
			number := valueAs[big.Rat](value)
			digits.QuoRem(digits.Mul(number.Num(), unit), number.Denom(), &rest)
		}
		if rest.Sign() != 0 || digits.CmpAbs(limit) >= 0 {
			return decimal128.Num{}, false
		}
		return decimal128.FromBigInt(&digits), true
	})
}

func timeWriter(t reflect.Type, to arrow.DataType) valueWriter {
	switch id := to.ID(); {
	case id == arrow.DATE32 && t == timeType:
		// A date is a midnight, in whichever zone.
		return appending(func(value reflect.Value) (arrow.Date32, bool) {
			moment := valueAs[time.Time](value)
			_, offset := moment.Zone()
			seconds := moment.Unix() + int64(offset)
			days := seconds / secondsInDay
			return arrow.Date32(days), seconds%secondsInDay == 0 && moment.Nanosecond() == 0 && max(days, -days) < math.MaxInt32
		})
	case id == arrow.TIMESTAMP && t == timeType:
		unit := int64(to.(*arrow.TimestampType).Unit.Multiplier())
		inSecond := int64(time.Second) / unit
		return appending(func(value reflect.Value) (arrow.Timestamp, bool) {
			moment := valueAs[time.Time](value)
			ticks := moment.Unix()*inSecond + int64(moment.Nanosecond())/unit
			// What was cut off or overflowed does not come back.
			exact := time.Unix(ticks/inSecond, ticks%inSecond*unit).Equal(*moment)
			return arrow.Timestamp(ticks), exact && ticks != math.MaxInt64 && ticks > -math.MaxInt64
		})
	case id == arrow.TIME64 && t == durationType:
		return appending(func(value reflect.Value) (arrow.Time64, bool) {
			span := time.Duration(value.Int())
			return arrow.Time64(span.Microseconds()), span%time.Microsecond == 0 && span >= 0 && span <= 24*time.Hour
		})
	case id == arrow.INTERVAL_MONTH_DAY_NANO && (t == durationType || t == intervalType):
		return appending(func(value reflect.Value) (span Interval, fits bool) {
			if t == durationType {
				span.Nanoseconds = value.Int()
			} else {
				span = *valueAs[Interval](value)
			}
			return span, span.Nanoseconds%int64(time.Microsecond) == 0
		})
	}
	return nil
}
