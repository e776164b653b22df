package statestore

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"sync/atomic"
)

// maxReplyBytes leaves room for the names of 100,000 policies; ZooKeeper keeps a node under 1 MiB.
const maxReplyBytes = 16 << 20

var errTooLong = errors.New("its reply is over the limit of 16 MiB, or is not ZooKeeper's")

// limitedConn fails on a reply that announces more than maxReplyBytes. The client's own limit leaves out the first reply,
// and is reported as a closed connection.
type limitedConn struct {
	net.Conn
	overLimit *atomic.Bool
	// prefix and body are what the client has yet to read of the present reply's length, and of the reply.
	prefix []byte
	body   int
}

func (c *limitedConn) Read(p []byte) (int, error) {
	if len(c.prefix) == 0 && c.body == 0 {
		prefix := make([]byte, 4)
		if _, err := io.ReadFull(c.Conn, prefix); err != nil {
			return 0, err
		}
		size := binary.BigEndian.Uint32(prefix)
		if size > maxReplyBytes {
			c.overLimit.Store(true)
			return 0, errTooLong
		}
		c.prefix, c.body = prefix, int(size)
	}
	if n := copy(p, c.prefix); n > 0 {
		c.prefix = c.prefix[n:]
		return n, nil
	}
	n, err := c.Conn.Read(p[:min(len(p), c.body)])
	c.body -= n
	return n, err
}
