package reservation

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"yarndeck/backend/api"
)

// ParseTime reads RFC 3339, a date with or without a time of day in now's location, "now", an offset from now such as
// "+2h", or epoch milliseconds.
func ParseTime(text string, now time.Time) (time.Time, error) {
	upper := strings.ToUpper(strings.Join(strings.Fields(text), " "))
	offset := strings.TrimSpace(strings.TrimPrefix(upper, "NOW"))
	switch {
	case upper == "NOW":
		return now, nil
	case strings.HasPrefix(offset, "+") || strings.HasPrefix(offset, "-"):
		duration, err := api.ParseDuration(strings.ToLower(offset))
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
