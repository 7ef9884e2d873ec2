package access

import "fmt"

// Role is what a key may do. Each includes those before it, and the zero value may do nothing.
type Role int

// The roles.
const (
	Read Role = iota + 1
	Operate
	Administer
)

// ParseRole reads a role's name.
func ParseRole(name string) (Role, error) {
	for role := Read; role <= Administer; role++ {
		if role.String() == name {
			return role, nil
		}
	}
	return 0, fmt.Errorf("role must be read, operate or administer, not %q", name)
}

func (r Role) String() string { return [...]string{"none", "read", "operate", "administer"}[r] }

// Allows reports whether the role is enough. A need that was left unstated is never met.
func (r Role) Allows(needed Role) bool { return needed >= Read && r >= needed }
