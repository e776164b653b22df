package cli

import (
	"context"
	"errors"
	"io"
	"strings"

	"yarndeck/backend/api"
	"yarndeck/backend/labels"
	"yarndeck/internal/bounded"
)

// withBackend connects to the target for the length of use.
func (inv *invocation) withBackend(ctx context.Context, use func(api.DeckClient) error) error {
	target, err := inv.namedTarget(ctx)
	if err != nil {
		return err
	}
	client, connection, err := inv.env.Connect(ctx, target)
	if err != nil {
		return err
	}
	defer connection.Close()
	if err := inv.noteSurprises(ctx, client, target); err != nil {
		return err
	}
	return use(client)
}

// namedTarget is what the flags say, with the files that they name.
func (inv *invocation) namedTarget(ctx context.Context) (api.Target, error) {
	target := inv.flags.target
	if !inv.flags.naming.Changed("timeout") {
		target.Timeout = 0
	}
	if name := target.ScenarioName; name != "" {
		content, err := inv.readFile(ctx, name)
		if err != nil {
			return target, err
		}
		target.Scenario, target.ScenarioName = content, fileName(name)
	}
	for _, typed := range inv.flags.allocationFiles {
		file, err := inv.readAllocationCopy(ctx, typed)
		if err != nil {
			return target, err
		}
		target.Allocations = append(target.Allocations, file)
	}
	return target, nil
}

// readAllocationCopy reads [ID=]FILE. An id has no slash, so a file with "=" in its name can be given as ./NAME.
func (inv *invocation) readAllocationCopy(ctx context.Context, typed string) (api.AllocationCopy, error) {
	id, name, named := strings.Cut(typed, "=")
	if !named || strings.ContainsAny(id, `/\`) {
		id, name, named = "", typed, false
	}
	if name == "" || named && id == "" {
		return api.AllocationCopy{}, usagef("--allocations: %q is not FILE or ID=FILE", typed)
	}
	content, err := inv.readFile(ctx, name)
	return api.AllocationCopy{SubCluster: id, Name: fileName(name), Content: content}, err
}

// receive hands each message of a stream to handle, until the stream ends or either fails.
func receive[M any](stream interface{ Recv() (*M, error) }, handle func(*M) error) error {
	for {
		message, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = handle(message)
		}
		if err != nil {
			return err
		}
	}
}

// maxFileMiB follows the largest kind of file, the one that labels every host.
const maxFileMiB = labels.MaxFileBytes >> 20

// readFile reads a file argument, where "-" is standard input.
func (inv *invocation) readFile(ctx context.Context, name string) ([]byte, error) {
	if name == "-" {
		if inv.stdinTaken {
			return nil, usagef("only one file can be read from standard input")
		}
		inv.stdinTaken = true
	}
	content, err := interruptibly(ctx, func() ([]byte, error) {
		source := inv.env.Stdin
		if name != "-" {
			file, err := inv.env.OpenFile(name)
			if err != nil {
				return nil, err
			}
			defer file.Close()
			source = file
		}
		return bounded.Read(source, maxFileMiB<<20)
	})
	return content, bounded.Explain(fileName(name), err)
}

// fileName is what messages call a file argument.
func fileName(name string) string {
	if name == "-" {
		return "standard input"
	}
	return name
}

// interruptibly waits for a read that cannot be cancelled, or for ctx. An abandoned read ends when its source is closed.
func interruptibly(ctx context.Context, read func() ([]byte, error)) ([]byte, error) {
	var content []byte
	done := make(chan error, 1)
	go func() {
		var err error
		content, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return content, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
