package server

import "time"

// DropStalledWatchersAfter must be called before the server serves.
func (s *Server) DropStalledWatchersAfter(limit time.Duration) { s.watcher.StallLimit = limit }
