from apm_launcher.main import main

main()
