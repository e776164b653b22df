package sshd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	gossh "golang.org/x/crypto/ssh"
	"google.golang.org/grpc/test/bufconn"
)

// rig is a console on a network in memory, in a bubble whose clock only the test moves.
type rig struct {
	*testing.T
	config   Config
	listener *bufconn.Listener
	// stop shuts the console down, and waits for it.
	stop func()
	// finish lets the command "change" end, and received has what each "cat" read, or why it could not.
	finish   chan struct{}
	received chan string
}

func withRig(t *testing.T, test func(*rig)) {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{T: t, listener: bufconn.Listen(64 << 10), finish: make(chan struct{}), received: make(chan string, 1), config: Config{
			AuthorizedKeys: filepath.Join(dir, "keys"), HostKey: filepath.Join(dir, "state", "host"),
			MaxConnections: 3, IdleTimeout: time.Hour, Log: slog.New(slog.DiscardHandler),
		}}
		r.setKeys(teamKeys())
		server, err := New(r.config)
		if err != nil {
			t.Fatal(err)
		}
		ctx, cancel := context.WithCancel(t.Context())
		var serving sync.WaitGroup
		serving.Go(func() {
			if err := server.Serve(ctx, r.listener, r.runner); err != nil {
				t.Error(err)
			}
		})
		r.stop = func() { cancel(); serving.Wait() }
		defer r.stop()
		test(r)
	})
}

func (r *rig) runner(ctx context.Context, s *Session) int {
	switch s.Args[0] {
	case "describe":
		fmt.Fprintf(s.Stdout, "%+v %q %q", s.Person, s.Args[1:], s.Environ)
		return 3
	case "cat":
		content, err := io.ReadAll(s.Stdin)
		r.received <- fmt.Sprintf("%q %v %v", content, err, ctx.Err() != nil && s.Terminal != nil)
	case "sizes":
		fmt.Fprint(s.Stdout, s.Terminal.Width, "x", s.Terminal.Height)
		for width, height := range s.Terminal.Resizes {
			r.received <- fmt.Sprint(width, "x", height)
		}
		<-ctx.Done()
		r.received <- "closed"
	case "watch":
		go func() { _, _ = io.Copy(io.Discard, s.Stdin) }()
		for ctx.Err() == nil {
			fmt.Fprint(s.Stdout, ".")
			select {
			case <-time.After(time.Minute):
			case <-ctx.Done():
			}
		}
		fmt.Fprint(s.Stdout, "restored")
	case "flood":
		for page := make([]byte, 64<<10); ctx.Err() == nil; {
			_, _ = s.Stdout.Write(page)
		}
	case "change":
		<-r.finish
		fmt.Fprint(s.Stdout, "applied")
	case "panic":
		panic("on purpose")
	}
	return 0
}

func (r *rig) setKeys(content string) { writeFile(r.T, r.config.AuthorizedKeys, content, 0o600) }

// pass moves the clock, and lets everything that was due happen.
func (r *rig) pass(duration time.Duration) {
	time.Sleep(duration)
	synctest.Wait()
}

func (r *rig) dial() net.Conn {
	conn, err := r.listener.Dial()
	if err != nil {
		r.Fatal(err)
	}
	return conn
}

func (r *rig) tryLogin(methods ...gossh.AuthMethod) (*gossh.Client, error) {
	var banner string
	conn, channels, requests, err := gossh.NewClientConn(r.dial(), "console", &gossh.ClientConfig{
		User: "root", Auth: methods, HostKeyCallback: gossh.InsecureIgnoreHostKey(),
		BannerCallback: func(message string) error { banner = message; return nil },
	})
	if err != nil {
		return nil, fmt.Errorf("%s%w", banner, err)
	}
	return gossh.NewClient(conn, channels, requests), nil
}

func (r *rig) login(name string) *gossh.Client {
	r.Helper()
	client, err := r.tryLogin(gossh.PublicKeys(keyOf(name)))
	r.must(err)
	return client
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) session(client *gossh.Client) *gossh.Session {
	r.Helper()
	session, err := client.NewSession()
	r.must(err)
	return session
}

// command is a session that has been started.
type command struct {
	*gossh.Session
	stdin          io.WriteCloser
	stdout, stderr strings.Builder
	ended          chan error
}

func (r *rig) start(session *gossh.Session, line string) *command {
	r.Helper()
	c := &command{Session: session, ended: make(chan error, 1)}
	c.Stdout, c.Stderr = &c.stdout, &c.stderr
	c.stdin, _ = c.StdinPipe()
	r.must(c.Start(line))
	go func() { c.ended <- c.Wait() }()
	synctest.Wait()
	return c
}

func (r *rig) run(client *gossh.Client, line string) *command {
	return r.start(r.session(client), line)
}

func (c *command) running() bool { return len(c.ended) == 0 }

// ends requires an exit status, and texts in what the command wrote.
func (r *rig) ends(c *command, status int, texts ...string) {
	r.Helper()
	if synctest.Wait(); c.running() {
		r.Fatal("the command is still running")
	}
	err := <-c.ended
	if exit, failed := errors.AsType[*gossh.ExitError](err); failed && exit.ExitStatus() != status || !failed && (err != nil || status != 0) {
		r.Errorf("%v, want exit status %d", err, status)
	}
	for _, text := range texts {
		if written := c.stdout.String() + c.stderr.String(); !strings.Contains(written, text) {
			r.Errorf("%q lacks %q", written, text)
		}
	}
}

func (r *rig) receives(want string) {
	r.Helper()
	if got := <-r.received; got != want {
		r.Errorf("the command got %s, want %s", got, want)
	}
}
