// Package fields reads and writes the few protobuf records of a federation by field number, without their schemas.
package fields

import "google.golang.org/protobuf/encoding/protowire"

// Record holds a message's varints and its fields that have a length, which are all that a federation's records use.
type Record struct {
	numbers map[protowire.Number]uint64
	chunks  map[protowire.Number][][]byte
}

// Parse splits a message into its fields, which share data's memory.
func Parse(data []byte) (Record, error) {
	record := Record{numbers: map[protowire.Number]uint64{}, chunks: map[protowire.Number][][]byte{}}
	for len(data) > 0 {
		number, kind, size := protowire.ConsumeField(data)
		if size < 0 {
			return Record{}, protowire.ParseError(size)
		}
		_, _, tag := protowire.ConsumeTag(data)
		switch kind {
		case protowire.VarintType:
			record.numbers[number], _ = protowire.ConsumeVarint(data[tag:])
		case protowire.BytesType:
			chunk, _ := protowire.ConsumeBytes(data[tag:])
			record.chunks[number] = append(record.chunks[number], chunk)
		}
		data = data[size:]
	}
	return record, nil
}

// Number is 0 for an absent field.
func (r Record) Number(number protowire.Number) uint64 { return r.numbers[number] }

// Bytes is nil for an absent field.
func (r Record) Bytes(number protowire.Number) []byte {
	if all := r.chunks[number]; len(all) > 0 {
		return all[len(all)-1]
	}
	return nil
}

// Text is empty for an absent field.
func (r Record) Text(number protowire.Number) string { return string(r.Bytes(number)) }

// Records parses each message of a repeated field.
func (r Record) Records(number protowire.Number) ([]Record, error) {
	records := make([]Record, len(r.chunks[number]))
	for i, chunk := range r.chunks[number] {
		var err error
		if records[i], err = Parse(chunk); err != nil {
			return nil, err
		}
	}
	return records, nil
}

// Message is an encoded message. Its methods append a field.
type Message []byte

// Number appends a varint.
func (m Message) Number(number protowire.Number, value uint64) Message {
	return protowire.AppendVarint(protowire.AppendTag(m, number, protowire.VarintType), value)
}

// Text appends a string, or an encoded message converted to one.
func (m Message) Text(number protowire.Number, value string) Message {
	return protowire.AppendString(protowire.AppendTag(m, number, protowire.BytesType), value)
}
