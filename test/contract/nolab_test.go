//go:build !lab

package contract

import "testing"

func onHadoop(*testing.T, func(subject)) {}
