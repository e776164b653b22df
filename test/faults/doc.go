// Package faults tests what happens when the process, the disk or a ResourceManager fails, or the input is hostile.
package faults
