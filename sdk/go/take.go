package dalang

// Picks rows of a batch. Arrow's compute package can too, but takes longer to compile than all else here.

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// takeRows gives the rows at these positions, which ascend.
func takeRows(batch arrow.RecordBatch, rows []int) arrow.RecordBatch {
	if int64(len(rows)) == batch.NumRows() {
		return batch
	}
	columns := make([]arrow.Array, batch.NumCols())
	for i, column := range batch.Columns() {
		columns[i] = array.MakeFromData(take(column, rows))
	}
	return array.NewRecordBatch(batch.Schema(), columns, int64(len(rows)))
}

func take(column arrow.Array, rows []int) arrow.ArrayData {
	buffers := []*memory.Buffer{nil}
	if column.NullN() > 0 {
		buffers[0] = takeBits(column.IsValid, rows)
	}
	var children []arrow.ArrayData
	switch column := column.(type) {
	case *array.Boolean:
		buffers = append(buffers, takeBits(column.Value, rows))
	case *array.String:
		buffers = append(buffers, takeText(column.Value, rows)...)
	case *array.Binary:
		buffers = append(buffers, takeText(column.ValueString, rows)...)
	case *array.Struct:
		for i := range column.NumField() {
			children = append(children, take(column.Field(i), rows))
		}
	case array.ListLike:
		var items []int
		offsets := make([]int32, 1, len(rows)+1)
		for _, row := range rows {
			for item, end := column.ValueOffsets(row); item < end; item++ {
				items = append(items, int(item))
			}
			offsets = append(offsets, int32(len(items)))
		}
		if column.DataType().ID() != arrow.FIXED_SIZE_LIST {
			buffers = append(buffers, memory.NewBufferBytes(arrow.GetBytes(offsets)))
		}
		children = append(children, take(column.ListValues(), items))
	default:
		width := column.DataType().(arrow.FixedWidthDataType).Bytes()
		values := make([]byte, 0, width*len(rows))
		for _, row := range rows {
			values = append(values, column.Data().Buffers()[1].Bytes()[width*(column.Data().Offset()+row):][:width]...)
		}
		buffers = append(buffers, memory.NewBufferBytes(values))
	}
	nulls := 0
	if buffers[0] != nil {
		nulls = len(rows) - bitutil.CountSetBits(buffers[0].Bytes(), 0, len(rows))
	}
	return array.NewData(column.DataType(), len(rows), buffers, children, nulls, 0)
}

func takeBits(bit func(row int) bool, rows []int) *memory.Buffer {
	bits := make([]byte, bitutil.BytesForBits(int64(len(rows))))
	for i, row := range rows {
		bitutil.SetBitTo(bits, i, bit(row))
	}
	return memory.NewBufferBytes(bits)
}

func takeText(text func(row int) string, rows []int) []*memory.Buffer {
	var data []byte
	offsets := make([]int32, 1, len(rows)+1)
	for _, row := range rows {
		data = append(data, text(row)...)
		offsets = append(offsets, int32(len(data)))
	}
	return []*memory.Buffer{memory.NewBufferBytes(arrow.GetBytes(offsets)), memory.NewBufferBytes(data)}
}
