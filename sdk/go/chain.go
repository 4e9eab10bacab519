package dalang

import (
	"time"

	"github.com/apache/arrow-go/v18/arrow"
)

// receiver takes a function's results.
type receiver func(arrow.RecordBatch) error

// link is a function at work in one chain.
type link struct {
	arguments *boundArguments
	output    *arrow.Schema
	call      func(batch arrow.RecordBatch, give receiver) error
	flush     func(give receiver) error // Nil if it holds nothing back.
}

// chain is functions of which each takes what the one before it gives.
type chain struct {
	input *arrow.Schema
	links []*link

	// Of the request that is being answered.
	send    receiver
	figures []figures
}

const (
	rowsIn = iota
	rowsOut
	nanoseconds
)

func (c *chain) output() *arrow.Schema {
	if len(c.links) == 0 {
		return c.input
	}
	return c.links[len(c.links)-1].output
}

func (c *chain) call(batches []arrow.RecordBatch, send receiver) ([]figures, error) {
	c.send, c.figures = send, make([]figures, len(c.links))
	for _, batch := range batches {
		if err := c.feed(0, batch); err != nil {
			return nil, err
		}
	}
	return c.figures, nil
}

func (c *chain) flush(send receiver) ([]figures, error) {
	c.send, c.figures = send, make([]figures, len(c.links))
	for position, l := range c.links {
		if l.flush == nil {
			continue
		}
		if err := c.run(position, l.flush); err != nil {
			return nil, err
		}
	}
	return c.figures, nil
}

func (c *chain) feed(position int, batch arrow.RecordBatch) error {
	if batch.NumRows() == 0 {
		return nil
	}
	if position == len(c.links) {
		return c.send(batch)
	}
	l := c.links[position]
	c.figures[position][rowsIn] += batch.NumRows()
	return c.run(position, func(give receiver) error {
		if err := l.arguments.prepare(); err != nil {
			return err
		}
		return l.call(batch, give)
	})
}

// run charges a function with the time of work, less that of the functions after it.
func (c *chain) run(position int, work func(give receiver) error) error {
	own := &c.figures[position]
	start := time.Now()
	err := blamed(position, func() error {
		return work(func(batch arrow.RecordBatch) error {
			own[rowsOut] += batch.NumRows()
			handed := time.Now()
			err := c.feed(position+1, batch)
			own[nanoseconds] -= int64(time.Since(handed))
			return err
		})
	})
	own[nanoseconds] += int64(time.Since(start))
	return err
}
