# Database clients. One that is given no host and uses a socket contacts none.
- names: psql pgcli
  valued: -c -d -f -F -L -o -p -P -R -T -U -v --command --dbname --file --output --port --set --username --variable
  operands: database
  instead: -h --host pghost pghostaddr
  hidden: pgservice
- names: pg_dump pg_dumpall pg_restore pg_basebackup pg_isready pgbench createdb dropdb createuser dropuser vacuumdb reindexdb
  valued: -d -D -f -F -j -n -N -p -t -T -U -Z --dbname --file --format --jobs --port --schema --table --username
  operands: database
  instead: -h --host pghost pghostaddr
  hidden: pgservice
- names: mysql mariadb mycli mysqlsh mysqldump mariadb-dump mysqladmin mysqlimport
  valued: -D -e -P -S -u --database --execute --port --socket --uri --user
  attached: -p
  operands: database
  instead: -h --host mysql_host
  hidden: --defaults-file --defaults-extra-file --login-path
- {names: redis-cli valkey-cli keydb-cli, valued: -a -i -n -p -r -s --pass --user, after: 1, default: localhost, instead: -h -u, no_default: -s}
- names: mongosh mongo mongodump mongorestore mongoexport mongoimport
  valued: -c -f -o -p -u --authenticationDatabase --collection --db --eval --file --out --password --port --uri --username
  operands: database
  default: localhost
  instead: -h --host
  no_default: --nodb
- {names: sqlcmd mssql-cli, valued: -d -i -o -P -q -Q -S -U, follow: sqlcmd}
- {names: clickhouse-client, valued: -d -q -u --database --password --port --query --user, default: localhost, instead: -h --host}
- {names: cqlsh, valued: -e -f -k -p -u, operands: host}
- {names: usql, valued: -c -f -o, operands: database}
# These are given SQL, in which a URL is data.
- {names: sqlite3 sqlite duckdb litecli}
