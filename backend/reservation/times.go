package reservation

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// ParseDuration reads a length of time in whole milliseconds, in any case and spacing: "30m", "1h 30m", "1.5d", "500ms".
// It may be zero or negative.
func ParseDuration(text string) (time.Duration, error) {
	compact := strings.ToLower(strings.Join(strings.Fields(text), ""))
	if number, err := strconv.ParseInt(compact, 10, 64); err == nil && number != 0 {
		return 0, fmt.Errorf("%.40q needs a unit: ms, s, m, h or d", text)
	}
	unsigned, negative := strings.CutPrefix(compact, "-")
	if !negative {
		unsigned = strings.TrimPrefix(unsigned, "+")
	}
	duration, ok := unsignedDuration(unsigned)
	if !ok {
		return 0, fmt.Errorf("%.40q is not a duration such as 90s, 30m, 1h30m or 2d, of at most 290 years", text)
	}
	if duration%time.Millisecond != 0 {
		return 0, fmt.Errorf("%.40q is not a whole number of milliseconds", text)
	}
	if negative {
		return -duration, nil
	}
	return duration, nil
}

// unsignedDuration is time.ParseDuration with a leading count of days.
func unsignedDuration(text string) (time.Duration, bool) {
	if strings.ContainsAny(text, "+-") {
		return 0, false
	}
	days, rest, hasDays := strings.Cut(text, "d")
	if !hasDays {
		duration, err := time.ParseDuration(text)
		return duration, err == nil
	}
	asHours, daysErr := time.ParseDuration(days + "h")
	remainder, restErr := time.ParseDuration("0s" + rest)
	ok := daysErr == nil && restErr == nil && strings.Trim(days, "0123456789.") == "" && asHours <= (math.MaxInt64-remainder)/24
	return asHours*24 + remainder, ok
}

// FormatDuration writes milliseconds as ParseDuration reads them: "1h30m", "2d", "1s500ms".
func FormatDuration(ms int64) string {
	if ms == 0 {
		return "0s"
	}
	var text []byte
	left := uint64(ms)
	if ms < 0 {
		text, left = append(text, '-'), -left
	}
	units := []struct {
		ms   uint64
		name string
	}{{dayMs, "d"}, {3_600_000, "h"}, {60_000, "m"}, {1000, "s"}, {1, "ms"}}
	for _, unit := range units {
		if left >= unit.ms {
			text = append(strconv.AppendUint(text, left/unit.ms, 10), unit.name...)
			left %= unit.ms
		}
	}
	return string(text)
}

// ParseTime reads RFC 3339, a date with or without a time of day in now's location, "now", an offset from now such as
// "+2h", or epoch milliseconds.
func ParseTime(text string, now time.Time) (time.Time, error) {
	upper := strings.ToUpper(strings.Join(strings.Fields(text), " "))
	offset := strings.TrimSpace(strings.TrimPrefix(upper, "NOW"))
	switch {
	case upper == "NOW":
		return now, nil
	case strings.HasPrefix(offset, "+") || strings.HasPrefix(offset, "-"):
		duration, err := ParseDuration(strings.ToLower(offset))
		if err != nil {
			return time.Time{}, err
		}
		return now.Add(duration), nil
	}
	if number, err := strconv.ParseInt(upper, 10, 64); err == nil {
		return epochTime(number, now.Location())
	}
	stamp := strings.Replace(upper, " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00"} {
		if parsed, err := time.Parse(layout, stamp); err == nil {
			return parsed, nil
		}
	}
	for _, layout := range []string{"2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if wall, err := time.Parse(layout, stamp); err == nil {
			return localTime(wall, now.Location())
		}
	}
	return time.Time{}, fmt.Errorf("%.40q is not a time such as 2027-03-01 02:00, 2027-03-01T02:00:00Z, +2h or epoch milliseconds", text)
}

// looksLikeSeconds reports whether a number is a date after 2001 in epoch seconds, and so before 1974 in milliseconds.
func looksLikeSeconds(number int64) bool { return 1e9 <= number && number < 1e11 }

func epochTime(number int64, location *time.Location) (time.Time, error) {
	if looksLikeSeconds(number) {
		return time.Time{}, fmt.Errorf("%d looks like epoch seconds; in milliseconds it is %d000", number, number)
	}
	if number < 1e11 || number > maxTimeMs {
		return time.Time{}, fmt.Errorf("%d is not a time in epoch milliseconds, which has 13 digits", number)
	}
	return time.UnixMilli(number).In(location), nil
}

// localTime reads a wall clock in a location. It refuses an hour that a change of the clocks skips.
func localTime(wall time.Time, location *time.Location) (time.Time, error) {
	local := time.Date(wall.Year(), wall.Month(), wall.Day(), wall.Hour(), wall.Minute(), wall.Second(), wall.Nanosecond(), location)
	if typed := wall.Format(time.DateTime); local.Format(time.DateTime) != typed {
		return time.Time{}, fmt.Errorf("%s does not exist here, because the clocks go forward", typed)
	}
	return local, nil
}
