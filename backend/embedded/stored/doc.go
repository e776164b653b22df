// Package stored is the form in which the embedded federation's edits are kept. The generate script rebuilds it.
package stored

// Version is the one that this release reads and writes.
const Version = 1
