package api

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"strconv"
	"strings"
)

// NewResource returns a resource with no further types.
func NewResource(memoryMB, vcores int64) *Resource {
	return &Resource{MemoryMb: memoryMB, Vcores: vcores}
}

// Accumulate adds more to a total that the caller owns. A nil more adds nothing, so the caller decides what an unknown
// part means for the total.
func (r *Resource) Accumulate(more *Resource) {
	r.MemoryMb += more.GetMemoryMb()
	r.Vcores += more.GetVcores()
	r.VcoresUnknown = r.VcoresUnknown || more.GetVcoresUnknown()
	for name, amount := range more.GetOthers() {
		if r.Others == nil {
			r.Others = map[string]int64{}
		}
		r.Others[name] += amount
	}
}

// KnownVcores is nil where the resource or its vcores are unknown.
func (r *Resource) KnownVcores() *int64 {
	if r == nil || r.VcoresUnknown {
		return nil
	}
	return &r.Vcores
}

// Equal reports whether both are unknown, or hold the same amounts.
func (r *Resource) Equal(other *Resource) bool {
	if r == nil || other == nil {
		return r == other
	}
	return r.MemoryMb == other.MemoryMb && r.Vcores == other.Vcores && maps.Equal(r.Others, other.Others)
}

// MemoryLoad is the part of total's memory that used takes, and 0 of no memory.
func MemoryLoad(used, total *Resource) float64 {
	if total.GetMemoryMb() <= 0 {
		return 0
	}
	return float64(used.GetMemoryMb()) / float64(total.GetMemoryMb())
}

var memoryUnits = []string{"MiB", "GiB", "TiB", "PiB", "EiB"}

// FormatMemory writes megabytes for people, in at most eight cells: "512 MiB", "1.5 GiB", "48 GiB".
func FormatMemory(mb int64) string {
	if mb == math.MaxInt64 {
		return "no limit"
	}
	amount, unit := float64(mb), 0
	for math.Abs(amount) >= 1024 && unit < len(memoryUnits)-1 {
		amount /= 1024
		unit++
	}
	decimals := 1
	if math.Abs(amount) >= 100 {
		decimals = 0
	}
	return strings.TrimSuffix(strconv.FormatFloat(amount, 'f', decimals, 64), ".0") + " " + memoryUnits[unit]
}

// ParseMemory reads a size as people type it, in any case: "512", "512m", "1.5g", "2 GiB". A bare number is megabytes.
func ParseMemory(text string) (int64, error) {
	lower := strings.ToLower(strings.TrimSpace(text))
	number := strings.TrimRight(lower, "mgtpib")
	scale := 1.0
	if unit := lower[len(number):]; unit != "" {
		power := strings.IndexByte("mgtp", unit[0])
		if suffix := unit[1:]; power < 0 || suffix != "" && suffix != "b" && suffix != "i" && suffix != "ib" {
			return 0, fmt.Errorf("%q has an unknown unit: use m, g or t", text)
		}
		scale = math.Pow(1024, float64(power))
	}
	amount, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if err != nil && !errors.Is(err, strconv.ErrRange) || math.IsNaN(amount) {
		return 0, fmt.Errorf("%q is not a size such as 512m or 2g", text)
	}
	if math.Abs(amount*scale) >= math.MaxInt64 {
		return 0, fmt.Errorf("%q is too large a size", text)
	}
	return int64(math.Round(amount * scale)), nil
}
