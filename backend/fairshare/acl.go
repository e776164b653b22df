package fairshare

import (
	"fmt"
	"slices"
	"strings"
)

// ACL says who holds a right. The zero value is nobody. Users and Groups are sorted.
type ACL struct {
	All           bool
	Users, Groups []string
}

// ParseACL reads "users groups". The cut is at the very first space, so in "alice, bob" bob is a group.
func ParseACL(text string) ACL {
	users, groups, _ := strings.Cut(text, " ")
	if Trim(users) == "*" || Trim(groups) == "*" {
		return ACL{All: true}
	}
	return ACL{Users: listedNames(users), Groups: listedNames(groups)}
}

func listedNames(list string) []string {
	var names []string
	for name := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' || r == '\n' }) {
		if name = Trim(name); name != "" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Trim trims as Java's String does: spaces and control characters, but not a no-break space.
func Trim(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return r <= ' ' })
}

// Allows reports whether the list names the user or one of the groups.
func (a ACL) Allows(user string, groups []string) bool {
	return a.All || slices.Contains(a.Users, user) ||
		slices.ContainsFunc(groups, func(group string) bool { return slices.Contains(a.Groups, group) })
}

// Access reports the two rights, each of which a grant on the queue or on any ancestor gives.
func (q *Queue) Access(user string, groups []string) (submit, administer bool) {
	for ; q != nil; q = q.parent {
		submit = submit || q.settings.Submit.Allows(user, groups)
		administer = administer || q.settings.Administer.Allows(user, groups)
	}
	return submit, administer
}

// CheckSubmitter refuses a user who has neither right.
func (q *Queue) CheckSubmitter(user string, groups []string) error {
	if submit, administer := q.Access(user, groups); !submit && !administer {
		return fmt.Errorf("%s may not submit applications to %s", user, q.name)
	}
	return nil
}
