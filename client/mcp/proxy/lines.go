package proxy

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"sync"
)

const (
	maxHostBytes   = 64 << 20
	maxServerBytes = 256 << 20
	// edgeBytes is how much of each end of a line that is too large is kept, to find its id.
	edgeBytes = 512
)

// readLines gives each line to handle, which may keep it. Of one past the limit, tooLarge gets the id if that can be found.
func readLines(from io.Reader, limit int, handle func(line []byte), tooLarge func(id json.RawMessage)) error {
	reader := bufio.NewReaderSize(from, 64<<10)
	var line []byte
	for size := 0; ; {
		part, err := reader.ReadSlice('\n')
		line = append(line, part...)
		if size += len(part); size > limit && len(line) > 2*edgeBytes {
			line = append(line[:edgeBytes:edgeBytes], line[len(line)-edgeBytes:]...)
		}
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		if size > limit {
			tooLarge(idAtAnEdge(line))
		} else if line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff"))); len(line) > 0 {
			handle(line)
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		line, size = nil, 0
	}
}

// idAtAnEdge finds an id that comes before or after every nested member, which is where the SDKs put it.
func idAtAnEdge(line []byte) json.RawMessage {
	const id, plain = `"id"\s*:\s*(-?\d+|"[\w-]*")\s*`, `"\w+"\s*:\s*"[\w./]*"\s*`
	for _, pattern := range []string{`^\s*\{\s*(?:` + plain + `,\s*)*` + id + `,`, `,\s*` + id + `(?:,\s*` + plain + `)*\}\s*$`} {
		if match := regexp.MustCompile(pattern).FindSubmatch(line); match != nil {
			return match[1]
		}
	}
	return nil
}

// oneLine removes the line breaks between the tokens of valid JSON. Some readers end a line at a carriage
// return too, and would find a second message inside this one.
func oneLine(text []byte) []byte {
	var compact bytes.Buffer
	if !bytes.ContainsAny(text, "\r\n") || json.Compact(&compact, text) != nil {
		return text
	}
	return compact.Bytes()
}

// lineWriter writes whole lines for many goroutines.
type lineWriter struct {
	mu     sync.Mutex
	to     io.Writer
	broken func()
}

func (w *lineWriter) write(line []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if _, err := w.to.Write(append(line[:len(line):len(line)], '\n')); err != nil {
		w.broken()
	}
}
