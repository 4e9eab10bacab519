package dalang

// The messages of docs/worker-protocol.md.

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

const (
	protocolVersion = 1
	longestHead     = 16 << 20
)

// call is a function as the host names it.
type call struct {
	Name       string                     `json:"name"`
	Arguments  map[string]json.RawMessage `json:"arguments"`
	Broadcasts int                        `json:"broadcasts"`
}

type request struct {
	Type      string          `json:"type"`
	Chain     int64           `json:"chain"`
	Function  json.RawMessage `json:"function"` // A call in `describe`, and a position in `broadcast`.
	Functions []call          `json:"functions"`
	Position  int             `json:"position"`
	Sizes     []uint64        `json:"parts"`

	parts [][]byte
}

type reply struct {
	Type     string    `json:"type"`
	Protocol int       `json:"protocol,omitempty"`
	Language string    `json:"language,omitempty"`
	Figures  []figures `json:"figures,omitempty"`
	Sizes    []int     `json:"parts,omitempty"`
	*failure

	part []byte
}

// figures are a function's rows in, rows out and nanoseconds.
type figures [3]int64

// readRequest returns io.EOF or io.ErrUnexpectedEOF once the host has gone.
func readRequest(from io.Reader) (*request, error) {
	var size uint32
	if err := binary.Read(from, binary.LittleEndian, &size); err != nil {
		return nil, err
	}
	if size > longestHead {
		return nil, fmt.Errorf("a request has a head of %d bytes", size)
	}
	head := make([]byte, size)
	if _, err := io.ReadFull(from, head); err != nil {
		return nil, err
	}
	var r request
	if err := json.Unmarshal(head, &r); err != nil {
		return nil, fmt.Errorf("a request has a bad head: %v", err)
	}
	for _, size := range r.Sizes {
		part := make([]byte, size)
		if _, err := io.ReadFull(from, part); err != nil {
			return nil, err
		}
		r.parts = append(r.parts, part)
	}
	return &r, nil
}

func writeReply(to *bufio.Writer, r reply) error {
	if r.part != nil {
		r.Sizes = []int{len(r.part)}
	}
	head, err := json.Marshal(r)
	if err != nil {
		return err
	}
	// A bufio.Writer keeps its first error for Flush.
	to.Write(binary.LittleEndian.AppendUint32(nil, uint32(len(head))))
	to.Write(head)
	to.Write(r.part)
	return to.Flush()
}

// table is all of an IPC stream. Its memory is Go's, so nothing needs to be released.
type table struct {
	schema  *arrow.Schema
	batches []arrow.RecordBatch
}

// messages reads a stream in place. Arrow's own reader copies each batch, and limits its size.
type messages struct{ rest []byte }

func (*messages) Retain()  {}
func (*messages) Release() {}

func (m *messages) Message() (*ipc.Message, error) {
	const continuation = 0xFFFFFFFF
	prefix, err := m.next(8)
	if err != nil || binary.LittleEndian.Uint32(prefix.Bytes()) != continuation {
		return nil, errors.New("a message is missing")
	}
	size := binary.LittleEndian.Uint32(prefix.Bytes()[4:])
	if size == 0 {
		return nil, io.EOF
	}
	head, err := m.next(int64(size))
	if err != nil {
		return nil, err
	}
	body, err := m.next(ipc.NewMessage(head, memory.NewBufferBytes(nil)).BodyLen())
	if err != nil {
		return nil, err
	}
	return ipc.NewMessage(head, body), nil
}

func (m *messages) next(count int64) (*memory.Buffer, error) {
	if count < 0 || count > int64(len(m.rest)) {
		return nil, errors.New("a message is cut short")
	}
	taken := m.rest[:count:count]
	m.rest = m.rest[count:]
	return memory.NewBufferBytes(taken), nil
}

func readTable(part []byte) (table, error) {
	reader, err := ipc.NewReaderFromMessageReader(&messages{part})
	if err != nil {
		return table{}, dataErrorf("a part is not an Arrow stream: %v", err)
	}
	all := table{schema: reader.Schema()}
	for reader.Next() {
		batch := reader.RecordBatch()
		batch.Retain()
		all.batches = append(all.batches, batch)
	}
	if err := reader.Err(); err != nil {
		return table{}, dataErrorf("an Arrow stream is damaged: %v", err)
	}
	return all, nil
}

// writeTable returns bytes that last until buffer is used again.
func writeTable(buffer *bytes.Buffer, schema *arrow.Schema, batches ...arrow.RecordBatch) ([]byte, error) {
	buffer.Reset()
	writer := ipc.NewWriter(buffer, ipc.WithSchema(schema))
	for _, batch := range batches {
		if err := writer.Write(batch); err != nil {
			return nil, err
		}
	}
	err := writer.Close()
	return buffer.Bytes(), err
}
