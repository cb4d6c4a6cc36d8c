package harness

// Program returns the path of the binary that runs the site's commands.
func (s *Site) Program() string { return s.program }
