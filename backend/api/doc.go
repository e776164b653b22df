// Package api is the one data model: the gRPC service and its messages, which drivers fill and views draw, and the
// columns through which rows are filtered, sorted and printed.
//
// A message is never changed once it has been handed on.
package api

//go:generate ./generate
