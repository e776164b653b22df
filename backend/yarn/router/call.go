package router

import (
	"context"
	"encoding/binary"
	"errors"
	"net"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"yarndeck/backend/api"
	"yarndeck/backend/yarn/ipc"
	"yarndeck/backend/yarn/statestore/fields"
)

// call makes one call of the admin protocol and returns its response. Package ipc offers that protocol only as
// refreshes, so this has it make one, and puts method and request in that one's place on the way out. The connection,
// its deadlines and the wording of errors remain that package's.
func call(ctx context.Context, server ipc.Server, method string, request fields.Message) ([]byte, error) {
	relay := &relay{method: method, request: request}
	dial := server.Dial
	server.Dial = func(ctx context.Context, network, address string) (_ net.Conn, err error) {
		relay.Conn, err = dial(ctx, network, address)
		return relay, err
	}
	if err := ipc.Refresh(ctx, server, &api.Refresh{Kind: api.RefreshKind_REFRESH_KIND_QUEUES}); err != nil {
		return nil, err
	}
	_, header := protowire.ConsumeBytes(relay.reply[lengthBytes:])
	response, _ := protowire.ConsumeBytes(relay.reply[lengthBytes+header:])
	return response, nil
}

const preambleBytes, lengthBytes = 7, 4

// relay carries one call, and keeps the reply.
type relay struct {
	net.Conn
	method         string
	request, reply []byte
}

// Write takes the preamble, the connection's context and the call all at once. It sends nothing of any other shape, so
// the refresh itself never goes out.
func (r *relay) Write(packets []byte) (int, error) {
	errShape := errors.New("the call is not in the expected form")
	if len(packets) < preambleBytes+lengthBytes {
		return 0, errShape
	}
	opening := preambleBytes + lengthBytes + int(binary.BigEndian.Uint32(packets[preambleBytes:]))
	body := packets[min(len(packets), opening+lengthBytes):]
	_, header := protowire.ConsumeBytes(body)
	target, _ := protowire.ConsumeBytes(body[max(0, header):])
	number, _, name := protowire.ConsumeField(target)
	if header < 0 || name < 0 || number != 1 {
		return 0, errShape
	}
	body = protowire.AppendBytes(slices.Clone(body[:header]), append(fields.Message{}.Text(1, r.method), target[name:]...))
	body = protowire.AppendBytes(body, r.request)
	_, err := r.Conn.Write(slices.Concat(packets[:opening], binary.BigEndian.AppendUint32(nil, uint32(len(body))), body))
	return len(packets), err
}

func (r *relay) Read(p []byte) (int, error) {
	n, err := r.Conn.Read(p)
	r.reply = append(r.reply, p[:n]...)
	return n, err
}
