‹
project-brief-43339d6454de	interview d*	Completed2•ø¹ÙÀþœ5:•ø¹Ùø³ÔIB•ø¹Ùø³ÔIJ«
:type.googleapis.com/apm_contracts.brief.v1.InterviewResultì
å
session-67f68613c09dproject_overviewOWhat are you building? Give its name, the problem it solves, and who it is for."project_overview"goals_and_stakeholders"constraints"technologies"timeline_and_phases"features"review