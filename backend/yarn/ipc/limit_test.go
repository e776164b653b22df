package ipc

import (
	"bytes"
	"encoding/binary"
	"errors"
	"strings"
	"testing"

	"yarndeck/backend/api"
	"yarndeck/backend/federation"
)

func TestAReplyPastTheLimitNamesIt(t *testing.T) {
	_, long := recorded(t, "getQueueInfo")
	binary.BigEndian.PutUint32(long, MaxFrameBytes+1)
	for want, reply := range map[string][]byte{"over the limit of 128 MiB": long, "not a Hadoop IPC reply": []byte("HTTP/1.1 400 Bad Request\r\n")} {
		_, server := newFake(reply)
		err := Refresh(t.Context(), server, refresh(api.RefreshKind_REFRESH_KIND_QUEUES))
		if !errors.Is(err, federation.ErrUnanswered) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAReplyIsReadUpToItsLimitAndNoFurther(t *testing.T) {
	const limit = 1 << 20
	packet := func(size uint32) *bytes.Reader {
		return bytes.NewReader(append(binary.BigEndian.AppendUint32(nil, size), bytes.Repeat([]byte{8}, int(size))...))
	}
	if frame, err := readFrame(packet(limit), limit); err != nil || len(frame) != limit {
		t.Errorf("got %d bytes, %v", len(frame), err)
	}
	source := packet(limit + 1)
	if _, err := readFrame(source, limit); err == nil || !strings.Contains(err.Error(), "limit of 1 MiB") || source.Len() < limit-8 {
		t.Errorf("got %v, with %d bytes unread", err, source.Len())
	}
}
