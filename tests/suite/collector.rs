//! The built-in collector, in programs whose address space is capped so that any leak ends in a trap.

use crate::project::Project;

/// The first argument chooses a workload.
const WORKLOADS: &str = r#"
enum List { Nil, Cons(i64, box<List>) }
struct Stream { head: i64, rest: lazy<box<Stream>> }

fn @range(%n: i64, %list: box<List>) -> box<List> {
  %done = eq %n, 0
  branch %done, end, more
more:
  %node = make List::Cons(%n, %list)
  %longer = box %node
  %less = sub %n, 1
  tail call @range(%less, %longer)
end:
  return %list
}

fn @sum(%list: box<List>, %total: i64) -> i64 {
  %node = unbox %list
  match %node { Cons => cons, Nil => end }
cons(%head: i64, %tail: box<List>):
  %more = add %total, %head
  tail call @sum(%tail, %more)
end:
  return %total
}

// Replaces the lists in an old array with young ones, with garbage of many sizes in between.
fn @churn(%steps: i64) -> i64 {
  %lists = new_array 1000, box(List::Nil)
  jump step(0, 0)
step(%i: i64, %total: i64):
  %slot = srem %i, 1000
  %old = load %lists, %slot
  %more = call @sum(%old, %total)
  %new = call @range(20, box(List::Nil))
  store %lists, %slot, %new
  %square = mul %i, %i
  %size = srem %square, 5003
  %garbage = new_array %size, %new
  %next = add %i, 1
  %again = slt %next, %steps
  branch %again, step(%next, %more), done
done:
  return %more
}

fn @count(%array: array<i64>) -> i64 {
  %length = length %array
  return %length
}

// Keeps many forced thunks, each of which captured eight megabytes.
fn @reduce() -> i64 {
  %thunks = new_array 40, ready(0)
  jump step(0, 0)
step(%i: i64, %total: i64):
  %huge = new_array 1000000, %i
  %thunk = lazy @count(%huge)
  store %thunks, %i, %thunk
  %length = force %thunk
  %more = add %total, %length
  %next = add %i, 1
  %again = slt %next, 40
  branch %again, step(%next, %more), done
done:
  %first = load %thunks, 0
  %value = force %first
  %all = add %more, %value
  return %all
}

fn @from(%n: i64) -> box<Stream> {
  %next = add %n, 1
  %rest = lazy @from(%next)
  %cell = pack Stream(%n, %rest)
  %stream = box %cell
  return %stream
}

fn @nth(%n: i64) -> i64 {
  %start = call @from(0)
  jump step(%start)
step(%stream: box<Stream>):
  %cell = unbox %stream
  %head = field %cell, head
  %found = eq %head, %n
  branch %found, done, more
more:
  %rest = field %cell, rest
  force %rest => step
done:
  return %head
}

fn @main() {
  %choice = arg 0
  %letter = load %choice, 0
  switch %letter { 99 => churn, 108 => long, 114 => reduce, 115 => stream, 101 => endless, _ => huge }
churn:
  call @churn(20000) => show
long:
  %list = call @range(2000000, box(List::Nil))
  %churned = call @churn(2000)
  call @sum(%list, 0) => show
reduce:
  call @reduce() => show
stream:
  call @nth(5000000) => show
endless:
  print "before "
  %all = call @range(-1, box(List::Nil))
  call @sum(%all, 0) => show
huge:
  %array = new_array 0x7000000000000000, 0
  %letters = length %choice
  %element = load %array, %letters
  jump show(%element)
show(%n: i64):
  %text = format_int %n
  print %text
  return
}"#;

#[test]
fn frees_garbage_and_keeps_the_rest() {
    let project = Project::new(&[("heap.groat", WORKLOADS)]);
    for backend in ["c --native-opt 1 -O0", "cranelift -O0", "c --native-opt 1 -O2", "cranelift -O2"] {
        project.run(&format!("groat build heap.groat --backend {backend} -o heap"));
        let capped = |workload| format!("prlimit --as=120000000 ./heap {workload}");
        assert_eq!(project.run(&capped("churn")), (19_000 * 210).to_string());
        assert_eq!(project.run(&capped("long")), "2000001000000");
        assert_eq!(project.run(&capped("reduce")), "41000000");
        assert_eq!(project.run(&capped("stream")), "5000000");
        assert_eq!(project.fail(&capped("endless"), 2), "before trap: out of memory\n");
        assert_eq!(project.fail("heap huge", 2), "trap: out of memory\n");
    }
}
