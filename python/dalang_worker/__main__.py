from dalang_worker.process import main

main()
