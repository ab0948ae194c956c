#include "collector/export/comparison_csv.h"

#include "collector/export/csv_cells.h"
#include "formats/base/containers.h"

#include <math.h>

static void put_command(struct csv_writer *writer, const struct comparison *comparison,
			const struct compared_command *command)
{
	const struct sample_summary *wall = &command->summaries[FIGURE_WALL];
	const bool is_base = command == comparison->commands;

	csv_text(writer, command->name);
	csv_real(writer, wall->mean);
	csv_real(writer, wall->deviation);
	csv_real(writer, wall->median);
	csv_real(writer, command->summaries[FIGURE_USER].mean);
	csv_real(writer, command->summaries[FIGURE_SYSTEM].mean);
	csv_real(writer, wall->minimum);
	csv_real(writer, wall->maximum);
	csv_number(writer, comparison->rounds);
	csv_number(writer, comparison_failed_runs(comparison, command));
	for (enum figure figure = FIGURE_MINOR_FAULTS; figure < FIGURE_COUNT; figure++)
		csv_real(writer, command->summaries[figure].mean);
	csv_real(writer, is_base ? NAN : command->ratio.estimate);
	csv_real(writer, is_base ? NAN : command->ratio.low);
	csv_real(writer, is_base ? NAN : command->ratio.high);
	csv_text(writer, is_base ? NULL : verdict_text(command->ratio.verdict));
	csv_end_row(writer);
}

void comparison_print_csv(FILE *output, const struct comparison *comparison)
{
	struct csv_writer writer = { .output = output };

	fputs("command,mean,stddev,median,user,system,min,max,runs,failed_runs,minor_faults,"
	      "major_faults,max_rss_bytes,read_bytes,instructions,ratio,ratio_low,ratio_high,"
	      "verdict\n",
	      output);
	array_each(command, comparison->commands)
		put_command(&writer, comparison, command);
}
