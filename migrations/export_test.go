package migrations

// UpFrom lets tests supply their own migrations.
var UpFrom = up
