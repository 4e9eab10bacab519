package dalang

import (
	"encoding/json"
	"errors"
	"math"
	"math/big"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
)

// written gives rows as one batch.
func written[Row any](rows ...Row) (batch arrow.RecordBatch, err error) {
	writer, err := newRowWriter[Row]()
	if err != nil {
		return nil, err
	}
	keep := func(b arrow.RecordBatch) error {
		batch = b
		return nil
	}
	for _, row := range rows {
		if err := writer.add(row, keep); err != nil {
			return nil, err
		}
	}
	err = writer.finish(keep)
	return batch, err
}

func read[Row any](batch arrow.RecordBatch) (rows []Row, err error) {
	reader, err := newRowReader(batch.Schema(), reflect.TypeFor[Row]())
	if err == nil {
		err = eachRow(reader, batch, func(row Row) error {
			rows = append(rows, row)
			return nil
		})
	}
	return rows, err
}

// through writes a value and reads it as a To.
func through[To, From any](value From) (to To, err error) {
	batch, err := written(value)
	if err != nil {
		return to, err
	}
	rows, err := read[To](batch)
	if err != nil {
		return to, err
	}
	return rows[0], nil
}

func converts[To, From any](t *testing.T, value From, want To) {
	t.Helper()
	got, err := through[To](value)
	gotText, _ := json.Marshal(&got)
	wantText, _ := json.Marshal(&want)
	if err != nil || len(wantText) == 0 || string(gotText) != string(wantText) {
		t.Errorf("%v gave %s and %v, want %s", value, gotText, err, wantText)
	}
}

func fails(t *testing.T, err error, kind, fragment string) {
	t.Helper()
	var failed *failure
	if !errors.As(err, &failed) || failed.Kind != kind || !strings.Contains(failed.Message, fragment) {
		t.Errorf("got %#v, want a %s failure with %q", err, kind, fragment)
	}
}

func refuses[To, From any](t *testing.T, value From, kind, fragment string) {
	t.Helper()
	_, err := through[To](value)
	fails(t, err, kind, fragment)
}

type tiny[T any] struct {
	V T `dalang:",TINYINT"`
}

type cents struct {
	V *big.Rat `dalang:",DECIMAL(4, 2)"`
}

type day struct {
	V time.Time `dalang:",date"`
}

type nanos struct {
	V time.Time `dalang:",TIMESTAMP_NS"`
}

func TestNumbersKeepTheirValues(t *testing.T) {
	converts(t, int64(-128), int8(-128))
	converts(t, uint64(1<<63), float32(1<<63))
	converts(t, int64(1<<53), float64(1<<53))
	converts(t, new(big.Int).SetUint64(math.MaxUint64), uint64(math.MaxUint64))
	converts(t, 7, big.NewRat(7, 1))
	converts(t, 0.5, float32(0.5))
	converts(t, tiny[uint64]{127}, 127)
	refuses[int8](t, 128, "data", "128, which int8 cannot hold")
	refuses[uint64](t, -1, "data", "-1")
	refuses[int64](t, uint64(1<<63), "data", "9223372036854775808")
	refuses[float64](t, 1<<53+1, "data", "9007199254740993")
	refuses[float64](t, math.MaxInt64, "data", "cannot hold")
	refuses[float32](t, 0.1, "data", "0.1")
	refuses[int64](t, 1.0, "usage", `"value" is DOUBLE`)
	refuses[int](t, tiny[int]{-129}, "data", "-129, which TINYINT cannot hold")
	refuses[int](t, tiny[uint64]{math.MaxUint64}, "data", "TINYINT")
}

func TestDecimalsAreNeverRounded(t *testing.T) {
	converts(t, cents{big.NewRat(-9999, 100)}, big.NewRat(-9999, 100))
	converts(t, cents{Round(big.NewRat(-1, 8), 2)}, big.NewRat(-13, 100))
	refuses[cents](t, cents{big.NewRat(1, 8)}, "data", "1/8, which DECIMAL(4,2) cannot hold")
	refuses[cents](t, cents{big.NewRat(100, 1)}, "data", "100")
	refuses[float64](t, cents{big.NewRat(1, 2)}, "usage", "DECIMAL(4,2)")
	refuses[*big.Rat](t, big.NewRat(1, 2), "usage", "needs a width and a scale")
	refuses[*big.Int](t, powerOfTen(38), "data", "DECIMAL(38,0)")
}

func TestTimes(t *testing.T) {
	east := time.FixedZone("east", 9*3600)
	converts(t, day{time.Date(1969, 3, 4, 0, 0, 0, 0, east)}, time.Date(1969, 3, 4, 0, 0, 0, 0, time.UTC))
	converts(t, time.Date(1969, 3, 4, 9, 0, 0, 1000, east), time.Date(1969, 3, 4, 0, 0, 0, 1000, time.UTC))
	converts(t, nanos{time.Unix(0, -1)}, time.Unix(0, -1).UTC())
	converts(t, Interval{Days: 1, Nanoseconds: -1000}, 24*time.Hour-time.Microsecond)
	refuses[day](t, day{time.Unix(1, 0).UTC()}, "data", "DATE cannot hold")
	refuses[time.Time](t, time.Unix(0, 1), "data", "TIMESTAMP cannot hold")
	refuses[nanos](t, nanos{time.Date(2263, 1, 1, 0, 0, 0, 0, time.UTC)}, "data", "TIMESTAMP_NS cannot hold")
	refuses[time.Duration](t, Interval{Months: 1}, "data", "time.Duration cannot hold")
	refuses[time.Duration](t, Interval{Days: 200_000}, "data", "time.Duration cannot hold")
	refuses[time.Duration](t, time.Nanosecond, "data", "INTERVAL cannot hold")
	refuses[time.Duration](t, 5, "usage", "BIGINT")
}

func TestNullNeedsAPointer(t *testing.T) {
	converts[*string, *string](t, nil, nil)
	converts[*[]int, []int](t, nil, &[]int{})
	refuses[string, *string](t, nil, "data", "use *string")
	refuses[[]int, *[]int](t, nil, "data", "use *[]int")
	type inner[T any] struct{ Price T }
	type outer[T any] struct{ Items []inner[T] }
	refuses[outer[int]](t, outer[*int]{[]inner[*int]{{}}}, "data", `"items[].price" is NULL`)
}

func TestNestedValues(t *testing.T) {
	type entry struct {
		Key   int
		Value []byte
	}
	converts(t, map[int][]byte{2: {0xff}, -1: nil, 1: {}}, []entry{{-1, []byte{}}, {1, []byte{}}, {2, []byte{0xff}}})
	converts(t, [][2]int32{{1, 2}}, [1][]int{{1, 2}})
	converts(t, map[string]time.Time{"a": time.Unix(1, 0)}, map[string]time.Time{"a": time.Unix(1, 0).UTC()})
	refuses[[2]int](t, []int{1}, "data", "a list of 1 item,")
	refuses[string](t, "\xff", "data", "UTF-8")
}

func TestColumnsOfStructs(t *testing.T) {
	type key struct{ CustomerID int32 }
	type row struct {
		key
		HTTPStatus uint8
		UserIDs    []int64
		Day        time.Time `dalang:"When,DATE"`
		Skipped    chan int  `dalang:"-"`
		hidden     func()
	}
	batch, err := written(row{key: key{7}})
	if want := "(customer_id INTEGER, http_status UTINYINT, user_ids BIGINT[], When DATE)"; err != nil || spell(batch.Schema()) != want {
		t.Fatalf("got %v and %v, want %s", batch, err, want)
	}
	type camel struct {
		N int `dalang:"customerId"`
	}
	converts(t, camel{7}, key{7})
	refuses[struct{ Total int }](t, key{}, "usage", `no column "total" among (customer_id INTEGER)`)
	refuses[struct{ total int }](t, key{}, "usage", "no exported fields")

	type tree struct{ Children []tree }
	refuses[int](t, tree{}, "usage", "holds itself")
	refuses[int](t, struct{ Any any }{}, "usage", "SQL has no type")
	refuses[int](t, struct{ ID, Id int }{}, "usage", "two fields")
	refuses[int](t, tiny[string]{}, "usage", "cannot be made TINYINT from string")
}
