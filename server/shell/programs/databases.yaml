# Database clients. Their options are left unknown, so that the SQL after -c stays an operand for rules on args.
- {names: psql pgcli, language: sql, follow: database_client}
- {names: mysql mariadb mycli mysqlsh, language: mysql, follow: database_client}
- {names: sqlcmd mssql-cli, language: sqlserver, follow: database_client}
- {names: sqlite3 sqlite duckdb litecli usql clickhouse-client cqlsh snowsql sqlplus trino, language: sql, follow: database_client}
- names: cockroach clickhouse turso wrangler supabase prisma snow dolt
  language: sql
  sends_under: sql client shell execute query
  follow: database_client
- {names: bq, language: mysql, sends_under: query, follow: database_client}
- {names: mongosh mongo, language: mongo, follow: database_client}
- {names: redis-cli valkey-cli keydb-cli, language: redis, follow: database_client}
