# One task, for `poolwright worker -- sh task.sh FOLDER`. It keeps the same journal as consumer.js.
task=$(cat)
echo "begun $task" >> "$1/journal"
[ -e "$1/hurry" ] || sleep 1
while [ -e "$1/hold-$POOLWRIGHT_QUEUE" ]; do sleep 0.2; done
echo "done $task" >> "$1/journal"
echo "$task"
