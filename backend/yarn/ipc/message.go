package ipc

import (
	"errors"
	"math"

	"google.golang.org/protobuf/encoding/protowire"
)

var errMalformed = errors.New("it is not a Hadoop IPC reply")

// message is an encoded protobuf message. Its methods append a field.
type message []byte

func (m message) varint(number protowire.Number, value uint64) message {
	return protowire.AppendVarint(protowire.AppendTag(m, number, protowire.VarintType), value)
}

func (m message) signed(number protowire.Number, value int32) message {
	return m.varint(number, protowire.EncodeZigZag(int64(value)))
}

func (m message) bytes(number protowire.Number, value []byte) message {
	return protowire.AppendBytes(protowire.AppendTag(m, number, protowire.BytesType), value)
}

func (m message) text(number protowire.Number, value string) message {
	return m.bytes(number, []byte(value))
}

// field is one decoded field. A number is in value and anything with a length in data; the other is then zero.
type field struct {
	number protowire.Number
	value  uint64
	data   message
}

func (f field) float() float32 { return math.Float32frombits(uint32(f.value)) }

// each calls visit with every field, until one fails.
func (m message) each(visit func(field) error) error {
	for len(m) > 0 {
		number, kind, n := protowire.ConsumeTag(m)
		if n < 0 {
			return errMalformed
		}
		m = m[n:]
		f := field{number: number}
		switch kind {
		case protowire.VarintType:
			f.value, n = protowire.ConsumeVarint(m)
		case protowire.Fixed32Type:
			var bits uint32
			bits, n = protowire.ConsumeFixed32(m)
			f.value = uint64(bits)
		case protowire.Fixed64Type:
			f.value, n = protowire.ConsumeFixed64(m)
		case protowire.BytesType:
			f.data, n = protowire.ConsumeBytes(m)
		default:
			return errMalformed
		}
		if n < 0 {
			return errMalformed
		}
		m = m[n:]
		if err := visit(f); err != nil {
			return err
		}
	}
	return nil
}

// eachOf calls visit with the content of every field of one number.
func (m message) eachOf(number protowire.Number, visit func(message) error) error {
	return m.each(func(f field) error {
		if f.number != number {
			return nil
		}
		return visit(f.data)
	})
}

// number returns the value of a numeric field, which is 0 when it is absent.
func (m message) number(number protowire.Number) (value uint64, err error) {
	err = m.each(func(f field) error {
		if f.number == number {
			value = f.value
		}
		return nil
	})
	return value, err
}
