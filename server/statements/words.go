package statements

import (
	"strings"
	"sync"
)

// wordSet is a list of words that is indexed on first use, so that a program that parses no SQL never pays for it.
type wordSet func() map[string]bool

func newWordSet(words string) wordSet {
	return sync.OnceValue(func() map[string]bool {
		set := map[string]bool{}
		for word := range strings.FieldsSeq(words) {
			set[word] = true
		}
		return set
	})
}

// reserved words are never the bare name of a table or a column.
var reserved = newWordSet(`all alter and as asc between by case create cross delete desc distinct drop else end except fetch for from full grant
	group having in inner insert intersect into is join lateral left like limit natural not offset on or order outer qualify returning revoke right
	select set straight_join table tablesample then union update using values when where window with`)

// statementWords start a statement or a clause. They may name a column, but are no alias unless AS comes first.
var statementWords = newWordSet(`alter backup begin call checkpoint close commit create dbcc deallocate declare delete deny disable do drop enable exec
	execute force go goto grant ignore insert kill lock merge open print procedure raiserror reconfigure restore return revert revoke rollback save
	select set setuser shutdown throw truncate update use waitfor`)

var timeUnits = newWordSet("year quarter month week day hour minute second millisecond microsecond to")

// harmless are the built-in functions that change nothing, wait for nothing, and read neither files nor a query that they are given as text.
// A list of the harmful ones would never be whole, since anyone can define a function.
var harmless = newWordSet(`
	all any array cast coalesce convert cube decode exists greatest grouping if ifnull iif isnull least nullif nvl rollup row safe_cast some
	try_cast try_convert typeof values char varchar nvarchar decimal numeric

	any_value approx_count_distinct array_agg avg bit_and bit_or bit_xor bool_and bool_or corr count count_big count_if countif covar_pop covar_samp
	cume_dist dense_rank every first_value group_concat lag last_value lead listagg max median min mode nth_value ntile percent_rank
	percentile_cont percentile_disc rank regr_intercept regr_r2 regr_slope row_number std stddev stddev_pop stddev_samp stdev string_agg sum total
	var_pop var_samp variance

	abs acos asin atan atan2 cbrt ceil ceiling cos cot degrees div exp floor ln log log10 log2 mod pi pow power radians rand random round
	safe_divide sign sin sqrt tan trunc truncate width_bucket

	ascii bit_length btrim char_length character_length charindex chr concat concat_ws encode field find_in_set format hex initcap instr lcase left
	len length locate lower lpad ltrim md5 mid octet_length overlay position printf quote quote_ident quote_literal regexp_count regexp_extract
	regexp_instr regexp_like regexp_match regexp_matches regexp_replace regexp_split_to_array regexp_split_to_table regexp_substr repeat replace
	reverse right rpad rtrim sha1 sha2 sha256 similarity soundex space split split_part starts_with strpos substr substring substring_index to_hex
	translate trim ucase unaccent unhex unicode upper gen_random_uuid uuid

	adddate age clock_timestamp convert_tz curdate current_date current_time current_timestamp curtime date date_add date_bin date_diff date_format
	date_part date_sub date_trunc dateadd datediff datename datepart datetime day dayname dayofmonth dayofweek dayofyear eomonth extract
	from_unixtime getdate getutcdate hour isfinite julianday justify_interval last_day make_date make_interval make_time make_timestamp minute
	month monthname now quarter second str_to_date strftime subdate sysdate time timediff timestamp timestampadd timestampdiff timezone to_char
	to_date to_days to_number to_timestamp unix_timestamp unixepoch utc_date utc_timestamp week weekday year yearweek

	array_append array_cat array_length array_lower array_position array_remove array_to_json array_to_string array_upper cardinality
	generate_series generate_subscripts string_to_array unnest

	json json_agg json_array json_array_elements json_array_elements_text json_array_length json_arrayagg json_build_array json_build_object
	json_contains json_each json_each_text json_extract json_extract_path json_extract_path_text json_group_array json_group_object json_keys
	json_length json_object json_object_agg json_object_keys json_objectagg json_query json_tree json_type json_typeof json_unquote json_valid
	json_value jsonb_agg jsonb_array_elements jsonb_array_elements_text jsonb_array_length jsonb_build_array jsonb_build_object jsonb_each
	jsonb_each_text jsonb_extract_path jsonb_extract_path_text jsonb_object_agg jsonb_object_keys jsonb_path_exists jsonb_path_query jsonb_pretty
	jsonb_set jsonb_to_record jsonb_to_recordset jsonb_typeof row_to_json to_json to_jsonb

	plainto_tsquery to_tsquery to_tsvector ts_headline ts_rank websearch_to_tsquery

	col_description current_database current_schema current_setting current_user database format_type obj_description pg_database_size
	pg_get_constraintdef pg_get_expr pg_get_indexdef pg_get_viewdef pg_indexes_size pg_relation_size pg_size_pretty pg_table_size
	pg_total_relation_size pg_typeof pragma_table_info schema sqlite_version to_regclass user version`)
