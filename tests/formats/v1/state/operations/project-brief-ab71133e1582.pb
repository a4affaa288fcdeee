Ï
project-brief-ab71133e1582	interview d*	Completed2•ø¹Ù˜ˆ¨`:•ø¹Ù€±êpB•ø¹Ù€±êpJï
:type.googleapis.com/apm_contracts.brief.v1.InterviewResult°
©
session-67f68613c09dgoals_and_stakeholdersžYou described it as: "A bakery's order book.". What must "A bakery's order book" achieve to be a success, and who has a stake in it: users, owners, operators?"goals_and_stakeholders"constraints"technologies"timeline_and_phases"features"review