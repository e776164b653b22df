package ipc

import "context"

// NodeSize is all that a node offers. A resource type that it leaves out becomes 0.
type NodeSize struct {
	Host             string
	Port             uint16
	MemoryMB, Vcores int64
	Others           []Amount
}

// Amount is a quantity of a resource type other than memory and vcores.
type Amount struct {
	Name, Units string
	Value       int64
}

// ResizeNode asks an admin port to change a node's size. Containers that no longer fit go on running.
func ResizeNode(ctx context.Context, server Server, size NodeSize) error {
	const countable, never = 0, ^uint64(0) // a timeout of -1
	resource := message{}.varint(1, uint64(size.MemoryMB)).varint(2, uint64(size.Vcores))
	for _, other := range size.Others {
		resource = resource.bytes(3, message{}.text(1, other.Name).varint(2, uint64(other.Value)).text(3, other.Units).varint(4, countable))
	}
	node := message{}.text(1, size.Host).varint(2, uint64(size.Port))
	option := message{}.bytes(1, resource).varint(2, never)
	_, err := server.Admin(ctx, "updateNodeResource", message{}.bytes(1, message{}.bytes(1, node).bytes(2, option)))
	return err
}
