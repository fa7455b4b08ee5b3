package server

import "context"

// FlagSkill does what a monitor does when it finds a skill harmful.
func (s *Server) FlagSkill(ctx context.Context, fleet, name, version, why string) error {
	return s.skillEditor.Flag(ctx, fleet, name, version, why)
}
