// Package contract holds one suite that every kind of sub-cluster must pass, driven through the command line as a script
// would. It runs on the embedded federation, and with the build tag "lab" on real Hadoop too.
package contract
