// Package e2e drives the built binary as a person does: through a real terminal, with keys and signals.
package e2e
