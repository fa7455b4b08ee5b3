package hook

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"
	"os"
	"slices"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Events returns the conversation's events, with those of its subagents among them by time. It holds
// a line of each open file in memory, and tells onRead of the bytes that it has read.
func (c *Conversation) Events(onRead func(bytes int)) iter.Seq[PastEvent] {
	return func(yield func(PastEvent) bool) {
		var open []*transcriptReader
		defer func() {
			for _, r := range open {
				r.close()
			}
		}()
		for waiting := c.files; len(open)+len(waiting) > 0; {
			var first *transcriptReader
			if len(open) > 0 {
				first = slices.MinFunc(open, func(a, b *transcriptReader) int { return a.queue[0].At.Compare(b.queue[0].At) })
			}
			if len(waiting) > 0 && (first == nil || !waiting[0].start.After(first.queue[0].At)) {
				first, waiting = newTranscriptReader(waiting[0], onRead), waiting[1:]
				open = append(open, first)
			} else if !yield(first.pop()) {
				return
			}
			if !first.fill() {
				open = slices.DeleteFunc(open, func(r *transcriptReader) bool { return r == first })
			}
		}
	}
}

// transcriptReader parses a file as its events are taken.
type transcriptReader struct {
	pastEvents
	// lines is nil once the file is closed.
	lines  *lineReader
	parser historyParser
}

func newTranscriptReader(t *transcript, onRead func(int)) *transcriptReader {
	r := &transcriptReader{pastEvents: pastEvents{transcript: t, place: place{at: t.start}}}
	r.parser = t.format.newParser(&r.pastEvents)
	var err error
	if r.lines, err = openLines(t.path, onRead); err != nil {
		r.gap(GapFile, 0)
	}
	return r
}

// fill reads until there is an event, and reports whether there is one.
func (r *transcriptReader) fill() bool {
	for len(r.queue) == 0 && r.lines != nil {
		line, err := r.lines.next()
		switch r.line++; {
		case errors.Is(err, errLongLine):
			r.gap(GapLongLine, 0)
		case err != nil:
			r.parser.finish()
			if r.close(); !errors.Is(err, io.EOF) {
				r.gap(GapFile, 0)
			}
		case len(line) > 0 && r.parser.parse(line) != nil:
			r.gap(GapLine, 0)
		}
	}
	return len(r.queue) > 0
}

func (r *transcriptReader) pop() PastEvent {
	e := r.queue[0]
	r.queue[0], r.queue = PastEvent{}, r.queue[1:]
	return e
}

func (r *transcriptReader) close() {
	if r.lines != nil {
		r.lines.close()
		r.lines = nil
	}
}

var errLongLine = errors.New("the line is longer than any event that the hook takes")

// lineReader reads the lines of a file that may be compressed, or saved with a byte order mark.
type lineReader struct {
	text  *bufio.Reader
	close func()
	// long gathers a line that is longer than text's buffer.
	long []byte
}

type countedReader struct {
	io.Reader
	onRead func(int)
}

func (r countedReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.onRead(n)
	return n, err
}

func openLines(path string, onRead func(int)) (*lineReader, error) {
	const bufferBytes, zstdMagic = 64 << 10, "\x28\xb5\x2f\xfd"
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	r := &lineReader{text: bufio.NewReaderSize(countedReader{file, onRead}, bufferBytes), close: func() { _ = file.Close() }}
	switch start, _ := r.text.Peek(len(zstdMagic)); { // An error comes again with the first line.
	case string(start) == zstdMagic:
		plain, err := zstd.NewReader(r.text, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20))
		if err != nil {
			r.close()
			return nil, err
		}
		r.text, r.close = bufio.NewReaderSize(plain, bufferBytes), func() { plain.Close(); _ = file.Close() }
	case len(start) > 0 && start[0] != '{':
		r.text = bufio.NewReaderSize(transform.NewReader(r.text, unicode.BOMOverride(transform.Nop)), bufferBytes)
	}
	return r, nil
}

// next returns a line that is valid until the next call, with no space around it.
func (r *lineReader) next() ([]byte, error) {
	line, err := r.text.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) {
		r.long = append(r.long[:0], line...)
		for errors.Is(err, bufio.ErrBufferFull) {
			if line, err = r.text.ReadSlice('\n'); len(r.long) <= maxEventBytes {
				if len(r.long)+len(line) > cap(r.long) { // Append's small steps would leave several copies to collect.
					r.long = slices.Grow(r.long, max(len(line), min(3*len(r.long), maxEventBytes-len(r.long))))
				}
				r.long = append(r.long, line...)
			}
		}
		if line = r.long; len(line) > maxEventBytes {
			r.long = nil
			return nil, errLongLine
		}
	}
	if len(line) > 0 && errors.Is(err, io.EOF) {
		err = nil
	}
	// Files that were joined have a mark at the start of each.
	return bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff"))), err
}
