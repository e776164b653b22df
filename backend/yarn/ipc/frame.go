package ipc

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"

	"yarndeck/backend/yarn/internal/fault"
)

// MaxFrameBytes limits a reply. It is the limit of Hadoop's own client.
const MaxFrameBytes = 128 << 20

// A connection opens with protocol version 9, service class 0, and whether SASL follows.
const (
	preamble     = "hrpc\x09\x00\x00"
	saslPreamble = "hrpc\x09\x00\xdf"
)

// contextCallID marks the packet that names the user and the protocol.
const contextCallID = -3

// RemoteError is a server's refusal of a call.
type RemoteError struct {
	class, trace string
}

func (e *RemoteError) Error() string { return fault.Java(e.class + ": " + e.trace) }

// Standby reports whether the server refused because it is not the active ResourceManager.
func (e *RemoteError) Standby() bool { return strings.HasSuffix(e.class, ".StandbyException") }

// Denied reports whether the server refused because the caller is no administrator. The class differs by method.
func (e *RemoteError) Denied() bool { return strings.Contains(e.trace, "doesn't have permission") }

// appendFrame adds a packet: its length, then each part behind its own.
func appendFrame(out []byte, parts ...message) []byte {
	start := len(out)
	out = append(out, 0, 0, 0, 0)
	for _, part := range parts {
		out = protowire.AppendBytes(out, part)
	}
	binary.BigEndian.PutUint32(out[start:], uint32(len(out)-start-4))
	return out
}

// readFrame allocates for a long frame as its bytes arrive, so that a false length costs little.
func readFrame(source io.Reader, limit uint32) ([]byte, error) {
	var prefix [4]byte
	if _, err := io.ReadFull(source, prefix[:]); err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(prefix[:])
	if size > limit {
		return nil, tooLong(source, limit)
	}
	const onTrust = 4 << 20
	frame := bytes.NewBuffer(make([]byte, 0, min(size, onTrust)+bytes.MinRead))
	_, err := io.CopyN(frame, source, int64(size))
	return frame.Bytes(), err
}

// tooLong tells a real reply from another protocol's greeting, whose first bytes also read as a huge length. A reply goes
// on with the length of its header, and then the tag of the call's id.
func tooLong(source io.Reader, limit uint32) error {
	const callIDTag = 1 << 3
	var next [2]byte
	if _, err := io.ReadFull(source, next[:]); err != nil || next[1] != callIDTag {
		return errMalformed
	}
	return fmt.Errorf("its reply is over the limit of %d MiB", limit>>20)
}

func requestHeader(clientID []byte, callID, retries int32) message {
	const protobufEngine, finalPacket = 2, 0
	return message{}.varint(1, protobufEngine).varint(2, finalPacket).signed(3, callID).bytes(4, clientID).signed(5, retries)
}

// parseReply returns the response to a call, or the server's refusal as a *RemoteError.
func parseReply(frame []byte, callID int32) (message, error) {
	header, n := protowire.ConsumeBytes(frame)
	if n < 0 {
		return nil, errMalformed
	}
	var answered, status uint64
	var refusal RemoteError
	err := message(header).each(func(f field) error {
		switch f.number {
		case 1:
			answered = f.value
		case 2:
			status = f.value
		case 4:
			refusal.class = string(f.data)
		case 5:
			refusal.trace = string(f.data)
		}
		return nil
	})
	switch {
	case err != nil:
		return nil, err
	case status != 0: // before the id, because a refusal of the whole connection has one of its own
		return nil, &refusal
	}
	response, n := protowire.ConsumeBytes(frame[n:])
	if n < 0 || uint32(answered) != uint32(callID) {
		return nil, errMalformed
	}
	return response, nil
}
