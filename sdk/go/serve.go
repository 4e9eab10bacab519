package dalang

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/apache/arrow-go/v18/arrow"
)

const (
	workerVariable    = "DALANG_WORKER"
	requestDescriptor = 3
	replyDescriptor   = 4
	usageStatus       = 2
	ballastBytes      = 16 << 20
)

// Functions are what a worker offers, by the names that plans call them.
type Functions map[string]Function

func (functions Functions) names() string {
	return strings.Join(slices.Sorted(maps.Keys(functions)), ", ")
}

// Serve answers dalang's requests, one at a time, and never returns. The process exits as soon as dalang has gone,
// also while a function runs. A program that dalang did not start says what it is, and exits with status 2.
func Serve(functions Functions) {
	if os.Getenv(workerVariable) != "1" {
		exit(usageStatus, "This program is a dalang worker, with the functions: %s.\n"+
			"dalang starts it. Name it in the setting workers.NAME.command.", functions.names())
	}
	os.Unsetenv(workerVariable)
	input, output := inherited(requestDescriptor), inherited(replyDescriptor)

	// Reading goes on during a call, to see the pipe close. The room is for a last request that does not wait its turn.
	requests := make(chan *request, 16)
	go func() {
		from := bufio.NewReader(input)
		for {
			next, err := readRequest(from)
			exitOn(err)
			requests <- next
		}
	}()

	// With next to nothing alive, the collector would run after every few batches. Untouched pages take no memory.
	defer runtime.KeepAlive(make([]byte, ballastBytes))

	// The reader would keep the process alive with nobody to answer.
	defer exit(1, "error: a function ended the worker's goroutine")
	to := bufio.NewWriter(output)
	s := newServer(functions, func(r reply) { exitOn(writeReply(to, r)) })
	s.send(reply{Type: "hello", Protocol: protocolVersion, Language: "go"})
	for next := range requests {
		s.answer(next)
	}
}

func inherited(descriptor int) *os.File {
	// The runtime may have taken the number for a file of its own.
	var status syscall.Stat_t
	err := syscall.Fstat(descriptor, &status)
	if kind := status.Mode & syscall.S_IFMT; err != nil || (kind != syscall.S_IFIFO && kind != syscall.S_IFSOCK) {
		exit(usageStatus, "error: %s is set, but descriptor %d is not open. Only dalang should set it.",
			workerVariable, descriptor)
	}
	syscall.CloseOnExec(descriptor)
	return os.NewFile(uintptr(descriptor), "dalang")
}

func exit(status int, format string, values ...any) {
	fmt.Fprintf(os.Stderr, format+"\n", values...)
	os.Exit(status)
}

func exitOn(err error) {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.EPIPE) {
		os.Exit(0)
	}
	if err != nil {
		exit(1, "error: the worker cannot go on: %v", err)
	}
}

type server struct {
	functions Functions
	send      func(reply)
	chains    map[int64]*chain
	buffer    bytes.Buffer
}

func newServer(functions Functions, send func(reply)) *server {
	return &server{functions: functions, send: send, chains: map[int64]*chain{}}
}

func (s *server) answer(r *request) {
	done := reply{Type: "done"}
	failed := guarded(func() (err error) {
		switch r.Type {
		case "describe":
			done.part, err = s.describe(r)
		case "open":
			err = s.open(r)
		case "broadcast":
			err = s.broadcast(r)
		case "call", "flush":
			done.Figures, err = s.run(r)
		case "close":
			delete(s.chains, r.Chain)
		default:
			err = usageErrorf("there is no request %q", r.Type)
		}
		return err
	})
	if failed != nil {
		failed.Message, failed.Trace = abridged(failed.Message), abridged(failed.Trace)
		done = reply{Type: "error", failure: failed}
	}
	s.send(done)
}

// tables reads a request's parts, of which there must be count. Go's functions have no payloads, so those stay zero.
func (r *request) tables(count int, isPayload func(part int) bool) (all []table, err error) {
	if len(r.parts) != count {
		return nil, usageErrorf("`%s` needs %d parts, and has %d", r.Type, count, len(r.parts))
	}
	all = make([]table, count)
	for i, part := range r.parts {
		if isPayload != nil && isPayload(i) {
			continue
		}
		if all[i], err = readTable(part); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func (s *server) start(c call, input *arrow.Schema) (*link, error) {
	function := s.functions[c.Name]
	if function.start == nil {
		return nil, usageErrorf("there is no function %q; the worker has %s.", c.Name, s.functions.names())
	}
	return function.start(c, input)
}

func (s *server) describe(r *request) ([]byte, error) {
	var c call
	if err := json.Unmarshal(r.Function, &c); err != nil {
		return nil, usageErrorf("`describe` needs a function: %v", err)
	}
	fields, err := r.tables(2+c.Broadcasts, func(part int) bool { return part == 0 })
	if err != nil {
		return nil, err
	}
	l, err := s.start(c, fields[1].schema)
	if err != nil {
		return nil, err
	}
	for position, broadcast := range fields[2:] {
		if err := l.arguments.setBroadcast(position, broadcast); err != nil {
			return nil, err
		}
	}
	return writeTable(&s.buffer, l.output)
}

func (s *server) open(r *request) error {
	if len(r.Functions) == 0 {
		return usageErrorf("`open` needs a function")
	}
	fields, err := r.tables(3*len(r.Functions), func(part int) bool { return part%3 == 0 })
	if err != nil {
		return err
	}
	c := &chain{input: fields[1].schema}
	for i, function := range r.Functions {
		input, output := fields[3*i+1].schema, fields[3*i+2].schema
		err := blamed(i, func() error {
			if !sameTypes(c.output(), input) {
				return usageErrorf("the function before it gives %s, where %s is expected", spell(c.output()), spell(input))
			}
			l, err := s.start(function, input)
			if err != nil {
				return err
			}
			if !sameTypes(l.output, output) {
				return usageErrorf("it gives %s, where %s is expected", spell(l.output), spell(output))
			}
			c.links = append(c.links, l)
			return nil
		})
		if err != nil {
			return err
		}
	}
	s.chains[r.Chain] = c
	return nil
}

func (s *server) chain(r *request) (*chain, error) {
	if c := s.chains[r.Chain]; c != nil {
		return c, nil
	}
	return nil, usageErrorf("the chain %d is not open", r.Chain)
}

func (s *server) broadcast(r *request) error {
	c, err := s.chain(r)
	if err != nil {
		return err
	}
	var function uint
	if json.Unmarshal(r.Function, &function) != nil || function >= uint(len(c.links)) {
		return usageErrorf("the chain has no function %s", r.Function)
	}
	rows, err := r.tables(1, nil)
	if err != nil {
		return err
	}
	return blamed(int(function), func() error { return c.links[function].arguments.setBroadcast(r.Position, rows[0]) })
}

func (s *server) run(r *request) ([]figures, error) {
	c, err := s.chain(r)
	if err != nil {
		return nil, err
	}
	send := func(batch arrow.RecordBatch) error {
		part, err := writeTable(&s.buffer, batch.Schema(), batch)
		if err == nil {
			s.send(reply{Type: "rows", part: part})
		}
		return err
	}
	if r.Type == "flush" {
		return c.flush(send)
	}
	rows, err := r.tables(1, nil)
	if err != nil {
		return nil, err
	}
	if !sameTypes(rows[0].schema, c.input) {
		return nil, dataErrorf("the rows have %s, where %s is expected", spell(rows[0].schema), spell(c.input))
	}
	return c.call(rows[0].batches, send)
}
