package dalang

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Broadcast is all the rows of one of the operator's further inputs.
//
// The arguments of a function are a struct. Its fields of this type take those inputs, in order. Its other exported
// fields take the plan's arguments by name, and only a pointer may be left out or null. If the struct has a method
// `Prepare() error`, that is called before the first row, and again after a broadcast has changed: the place to fill
// unexported fields, such as an index.
type Broadcast[Row any] []Row

func (Broadcast[Row]) isBroadcast() {}

var broadcastType = reflect.TypeFor[interface{ isBroadcast() }]()

// boundArguments is a function's struct of arguments.
type boundArguments struct {
	value      reflect.Value
	broadcasts []reflect.Value
	received   []bool
	prepared   bool
}

func bindArguments(value reflect.Value, c call) (*boundArguments, error) {
	if value.Kind() != reflect.Struct {
		return nil, usageErrorf("a function's arguments must be a struct, not %v", value.Type())
	}
	bound := &boundArguments{value: value}
	var plain []member
	var names []string
	for _, m := range membersOf(value.Type()) {
		if m.goType.Kind() == reflect.Slice && m.goType.Implements(broadcastType) {
			bound.broadcasts = append(bound.broadcasts, value.FieldByIndex(m.index))
		} else {
			plain, names = append(plain, m), append(names, m.name)
		}
	}
	if len(bound.broadcasts) != c.Broadcasts {
		return nil, usageErrorf("it takes %s, and was given %d", counted(len(bound.broadcasts), "broadcast"), c.Broadcasts)
	}
	bound.received = make([]bool, c.Broadcasts)
	for _, name := range slices.Sorted(maps.Keys(c.Arguments)) {
		if !slices.Contains(names, name) {
			return nil, usageErrorf("there is no argument %q; it takes [%s]", name, strings.Join(names, ", "))
		}
	}
	for _, m := range plain {
		given, isGiven := c.Arguments[m.name]
		if !isGiven && m.goType.Kind() != reflect.Pointer {
			return nil, usageErrorf("the argument %q is missing", m.name)
		}
		if isGiven && setArgument(value.FieldByIndex(m.index), given) != nil {
			return nil, usageErrorf("the argument %q is %s, which %v cannot hold", m.name, given, m.goType)
		}
	}
	return bound, nil
}

var errDoesNotFit = errors.New("does not fit")

func setArgument(to reflect.Value, given json.RawMessage) (err error) {
	if bytes.Equal(given, []byte("null")) {
		if to.Kind() != reflect.Pointer {
			return errDoesNotFit
		}
		return nil
	}
	// What JSON lacks comes as an object.
	var form struct{ Double, Bytes, Text *string }
	if given[0] == '{' && json.Unmarshal(given, &form) != nil {
		return errDoesNotFit
	}
	switch {
	case to.Kind() == reflect.Pointer:
		to.Set(reflect.New(to.Type().Elem()))
		return setArgument(to.Elem(), given)
	case to.Kind() == reflect.Slice && given[0] == '[':
		var items []json.RawMessage
		err = json.Unmarshal(given, &items)
		to.Set(reflect.MakeSlice(to.Type(), len(items), len(items)))
		for i, item := range items {
			err = errors.Join(err, setArgument(to.Index(i), item))
		}
		return err
	case form.Double != nil && to.CanFloat():
		number, err := strconv.ParseFloat(*form.Double, 64)
		to.SetFloat(number)
		return err
	case form.Bytes != nil:
		data, err := hex.DecodeString(*form.Bytes)
		return errors.Join(err, setFromText(to, string(data)))
	case form.Text != nil:
		return setFromText(to, *form.Text)
	case given[0] == '"':
		var text string
		err := json.Unmarshal(given, &text)
		return errors.Join(err, setFromText(to, text))
	case to.Type() == ratType:
		return setFromText(to, string(given))
	case given[0] == '{' || given[0] == '[':
		return errDoesNotFit
	}
	return json.Unmarshal(given, to.Addr().Interface())
}

// setFromText also reads dates and decimals, which a plan gives as text.
func setFromText(to reflect.Value, text string) error {
	switch {
	case to.Kind() == reflect.String:
		to.SetString(text)
		return nil
	case isBytes(to.Type()):
		to.SetBytes([]byte(text))
		return nil
	}
	fits := false
	switch target := to.Addr().Interface().(type) {
	case *big.Rat:
		_, fits = target.SetString(text)
	case *big.Int:
		_, fits = target.SetString(text, 10)
	case *time.Time:
		for _, layout := range []string{time.DateOnly, time.DateTime, time.DateTime + "Z07:00", time.DateTime + "Z07", time.RFC3339} {
			if parsed, err := time.Parse(layout, text); err == nil {
				*target, fits = parsed, true
			}
		}
	}
	if !fits {
		return errDoesNotFit
	}
	return nil
}

func (b *boundArguments) setBroadcast(position int, rows table) error {
	if position < 0 || position >= len(b.broadcasts) {
		return usageErrorf("it has no broadcast %d", position)
	}
	field := b.broadcasts[position]
	reader, err := newRowReader(rows.schema, field.Type().Elem())
	if err != nil {
		return err
	}
	field.SetZero()
	for _, batch := range rows.batches {
		first, count := field.Len(), int(batch.NumRows())
		field.Grow(count)
		field.SetLen(first + count)
		for row := range count {
			if err := reader(batch.Columns(), row, field.Index(first+row)); err != nil {
				return err
			}
		}
	}
	b.received[position], b.prepared = true, false
	return nil
}

func (b *boundArguments) prepare() error {
	if b.prepared {
		return nil
	}
	if slices.Contains(b.received, false) {
		return usageErrorf("it was called before it had all its broadcasts")
	}
	b.prepared = true
	if args, prepares := b.value.Addr().Interface().(interface{ Prepare() error }); prepares {
		if err := args.Prepare(); err != nil {
			return &failure{Kind: "function", Message: err.Error(), Trace: fmt.Sprintf("%T returned by (%T).Prepare\n", err, args)}
		}
	}
	return nil
}

func counted(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprint(count, " ", noun)
}
