package pretrained

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// A pickle is a program for a stack machine, and Python lets it call any function. This
// machine has only the instructions that torch.save writes for a state dict, and its only
// functions are those in call, which describe tensors. The libraries for Go allocate
// whatever length a file states, so a few damaged bytes would end the process.
//
// The instructions are documented in Python's pickletools.

// maxInstructions bounds memory. A tensor takes about 30.
const maxInstructions = 1 << 21

// The values that a pickle can make, beside nil, bool, int and string.
type (
	tuple  []any
	list   struct{ items []any }
	dict   map[string]any
	global string // the name of a Python class or function
)

var errMalformed = errors.New("the pickle is malformed")

// unpickler reads pickles that follow one another. After the first error it does nothing.
type unpickler struct {
	rest []byte
	err  error

	stack []any
	marks []int // heights of the stack
	memo  map[int]any
}

func (u *unpickler) fail(err error) {
	if u.err == nil {
		u.err = err
	}
}

func (u *unpickler) take(n int) []byte {
	if n < 0 || n > len(u.rest) {
		u.fail(io.ErrUnexpectedEOF)
		return nil
	}
	taken := u.rest[:n]
	u.rest = u.rest[n:]
	return taken
}

// number reads a little-endian integer of up to 8 bytes, without extending its sign.
func (u *unpickler) number(size int) int {
	var padded [8]byte
	copy(padded[:], u.take(size))
	return int(binary.LittleEndian.Uint64(padded[:]))
}

func (u *unpickler) line() string {
	line := u.take(bytes.IndexByte(u.rest, '\n'))
	u.take(1)
	return string(line)
}

func (u *unpickler) push(value any) { u.stack = append(u.stack, value) }

// pop removes the top n values.
func (u *unpickler) pop(n int) tuple {
	values := make(tuple, n)
	if n > len(u.stack) {
		u.fail(errMalformed)
		return values
	}
	copy(values, u.stack[len(u.stack)-n:])
	u.stack = u.stack[:len(u.stack)-n]
	return values
}

func (u *unpickler) popToMark() tuple {
	if len(u.marks) == 0 || u.marks[len(u.marks)-1] > len(u.stack) {
		u.fail(errMalformed)
		return nil
	}
	height := u.marks[len(u.marks)-1]
	u.marks = u.marks[:len(u.marks)-1]
	return u.pop(len(u.stack) - height)
}

func (u *unpickler) top() any {
	value := u.pop(1)[0]
	u.push(value)
	return value
}

// as gives a value the type that it must have.
func as[Type any](u *unpickler, value any) Type {
	typed, ok := value.(Type)
	if !ok {
		u.fail(errMalformed)
	}
	return typed
}

// load runs the next pickle, and gives its value.
func (u *unpickler) load() any {
	u.stack, u.marks, u.memo = nil, nil, map[int]any{}
	for range maxInstructions {
		code := byte(u.number(1))
		if u.err != nil {
			return nil
		}
		if code == '.' { // STOP
			return u.top()
		}
		u.step(code)
	}
	u.fail(errors.New("the pickle is too long for a model's weights"))
	return nil
}

func (u *unpickler) step(code byte) {
	switch code {
	case 0x80: // PROTO
		u.take(1)
	case '(': // MARK
		u.marks = append(u.marks, len(u.stack))

	case 'N': // NONE
		u.push(nil)
	case 0x88, 0x89: // NEWTRUE, NEWFALSE
		u.push(code == 0x88)
	case 'K': // BININT1
		u.push(u.number(1))
	case 'M': // BININT2
		u.push(u.number(2))
	case 'J': // BININT
		u.push(int(int32(u.number(4))))
	case 0x8a: // LONG1
		u.push(u.number(u.number(1)))
	case 'U': // SHORT_BINSTRING
		u.push(string(u.take(u.number(1))))
	case 'X': // BINUNICODE
		u.push(string(u.take(u.number(4))))

	case ')': // EMPTY_TUPLE
		u.push(tuple{})
	case 0x85, 0x86, 0x87: // TUPLE1 to TUPLE3
		u.push(u.pop(int(code - 0x84)))
	case 't': // TUPLE
		u.push(u.popToMark())
	case ']': // EMPTY_LIST
		u.push(&list{})
	case 'a': // APPEND
		u.extend(u.pop(1))
	case 'e': // APPENDS
		u.extend(u.popToMark())
	case '}': // EMPTY_DICT
		u.push(dict{})
	case 's': // SETITEM
		u.update(u.pop(2))
	case 'u': // SETITEMS
		u.update(u.popToMark())

	case 'q': // BINPUT
		u.memo[u.number(1)] = u.top()
	case 'r': // LONG_BINPUT
		u.memo[u.number(4)] = u.top()
	case 'h': // BINGET
		u.push(u.memo[u.number(1)])
	case 'j': // LONG_BINGET
		u.push(u.memo[u.number(4)])

	case 'c': // GLOBAL
		module := u.line()
		u.push(global(module + "." + u.line()))
	case 'R': // REDUCE
		operands := u.pop(2)
		u.push(u.call(as[global](u, operands[0]), as[tuple](u, operands[1])))
	case 'b': // BUILD, which gives a state dict the versions of its modules
		u.pop(1)
	case 'Q': // BINPERSID
		u.push(u.storage(as[tuple](u, u.pop(1)[0])))
	default:
		u.fail(fmt.Errorf("the pickle has the instruction %#x, which plain weights do not need", code))
	}
}

func (u *unpickler) extend(items tuple) {
	target := as[*list](u, u.top())
	if u.err == nil {
		target.items = append(target.items, items...)
	}
}

func (u *unpickler) update(keysAndValues tuple) {
	target := as[dict](u, u.top())
	for i := 0; u.err == nil && i+1 < len(keysAndValues); i += 2 {
		target[as[string](u, keysAndValues[i])] = keysAndValues[i+1]
	}
}
