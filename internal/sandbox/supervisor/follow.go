package supervisor

func (s *supervisor) follow(path string, caller int) func() { return func() {} }
