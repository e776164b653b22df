// Package target turns what the command line says about a cluster into a running backend.
package target

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os/user"
	"path/filepath"

	"yarndeck/backend"
	"yarndeck/backend/api"
	"yarndeck/backend/store"
)

// Backend is a running service and the drivers under it.
type Backend struct {
	*backend.Service
	// User is who the caller is to YARN, and to the audit trail unless a connection says otherwise.
	User string

	closeDrivers func()
}

// setting is what every kind of target is opened with.
type setting struct {
	api.Target
	store *store.Store
}

// opened is what one kind of target makes.
type opened struct {
	options backend.Options
	// trail is the key of the target's audit trail. It must stay the same from release to release.
	trail string
	flags []string
	close func()
}

// Open checks the target and starts its backend, without contacting any cluster. Getenv reads the environment. A mistake
// in the flags is an api.UsageError.
func Open(target api.Target, getenv func(string) string) (*Backend, error) {
	open, err := choose(target)
	if err != nil {
		return nil, err
	}
	flags := explicitFlags(target)
	if target.StateDir == "" {
		if target.StateDir, err = defaultStateDir(getenv); err != nil {
			return nil, err
		}
	}
	target.User = cmp.Or(target.User, getenv("HADOOP_USER_NAME"))
	if target.User == "" {
		target.User = loginName(getenv)
	}
	state := store.At(target.StateDir)
	made, err := open(setting{target, state})
	if err != nil {
		return nil, err
	}
	made.options.Trail, made.options.Timeout = state.Trail(made.trail), target.Timeout
	made.options.User, made.options.Allocations = target.User, target.Allocations
	made.options.TargetFlags = api.ShellWords(append(made.flags, flags...)...)
	if target.ReadOnly {
		made.options.ReadOnlyReason = "yarndeck was started with --read-only"
	}
	return &Backend{Service: backend.New(made.options), User: target.User, closeDrivers: made.close}, nil
}

func choose(target api.Target) (func(setting) (*opened, error), error) {
	demo := target.Demo || target.ScenarioName != "" || target.DemoSize != ""
	switch {
	case demo && len(target.ResourceManagers) > 0:
		return nil, &api.UsageError{Message: "the demo and --rm are two targets: give one"}
	case target.Router != "" && (demo || len(target.ResourceManagers) > 0):
		return nil, &api.UsageError{Message: "--router and the demo or --rm are two targets: give one"}
	case target.Router != "":
		return openRouter, nil
	case target.ScenarioName != "" && target.DemoSize != "":
		return nil, &api.UsageError{Message: "--scenario and --demo-size each describe the demo: give one"}
	case len(target.ResourceManagers) > 0:
		return openResourceManagers, nil
	case demo || target.Live:
		return openDemo, nil
	}
	return nil, &api.UsageError{Message: "no cluster is named: give --rm HOST:8088 for each ResourceManager, or --demo for the embedded federation"}
}

// explicitFlags are those besides the target's own that a command needs in order to act as this process does.
func explicitFlags(target api.Target) (flags []string) {
	if target.User != "" {
		flags = append(flags, "--user", target.User)
	}
	if target.StateDir != "" {
		flags = append(flags, "--state-dir", target.StateDir)
	}
	return flags
}

func defaultStateDir(getenv func(string) string) (string, error) {
	if dir := getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "yarndeck"), nil
	}
	home := getenv("HOME")
	if account, err := user.Current(); home == "" && err == nil {
		home = account.HomeDir
	}
	if home == "" {
		return "", errors.New("there is no home folder to keep the audit trail in: give --state-dir")
	}
	return filepath.Join(home, ".local", "state", "yarndeck"), nil
}

func loginName(getenv func(string) string) string {
	if account, err := user.Current(); err == nil {
		return account.Username
	}
	return cmp.Or(getenv("USER"), "unknown")
}

// Close waits for the changes in flight, and then lets go of the clusters.
func (b *Backend) Close() error {
	b.Service.Close()
	b.closeDrivers()
	return nil
}

// Connector returns the function that gives a command a backend of its own, which closing the connection stops.
func Connector(getenv func(string) string) func(context.Context, api.Target) (api.DeckClient, io.Closer, error) {
	return func(_ context.Context, target api.Target) (api.DeckClient, io.Closer, error) {
		running, err := Open(target, getenv)
		if err != nil {
			return nil, nil, err
		}
		connection, err := running.Connect(backend.Caller{Name: running.User})
		if err != nil {
			return nil, nil, errors.Join(err, running.Close())
		}
		return connection, closers{connection, running}, nil
	}
}

type closers []io.Closer

func (c closers) Close() (err error) {
	for _, closer := range c {
		err = errors.Join(err, closer.Close())
	}
	return err
}
