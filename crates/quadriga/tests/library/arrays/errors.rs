//! Bad input gives an error that names the operation, the shapes and the line.

use quadriga::array::NewAxis;
use quadriga::{Array, Error, s};

use super::{cores, tasks_of};

#[track_caller]
fn assert_holds<T: quadriga::array::Entry>(array: Array<T>, problem: &str) {
    let (message, line) =
        (array.check().unwrap_err().to_string(), std::panic::Location::caller().line());
    assert!(
        message.contains(problem) && message.contains(&format!("{}:{line}:", file!())),
        "{message}"
    );
    assert_eq!(array.to_vec().unwrap_err().to_string(), message);
}

#[test]
fn each_refusal_says_what_and_where() {
    let runtime = &cores();
    let (a, x) = (Array::<f64>::ones(runtime, [2, 3]), Array::<f64>::ones(runtime, 4));
    let indices = |index: i32| Array::from_vec(runtime, vec![0, index]);
    assert_holds(&a + &x, "cannot add arrays of shapes [2, 3] and [4]");
    assert_holds(a.gt(0.0).select(&x, 1.0), "[2, 3] and [4]");
    assert_holds(a.dot(&x), "[2, 3] and [4]: the inner sizes are 3 and 4");
    assert_holds(a.sum().dot(&x), "both need an axis");
    assert_holds(a.vdot(&x), "dot product of shapes [2, 3] and [4]");
    assert_holds(a.slice(s![2]), "index 2 is outside axis 0, of length 2");
    assert_holds(a.slice(s![.., -4..]), "index -4 is outside axis 1");
    assert_holds(a.slice(s![..;0]), "0 is not a step");
    assert_holds(a.slice(s![0, NewAxis, 0, 0]), "fewer axes");
    assert_holds(a.slice(s![usize::MAX]), "is outside axis 0");
    assert_holds(a.sum_axis(2), "[2, 3] has no axis 2");
    assert_holds(a.max_axis([1, -1]), "names axis 1 twice");
    assert_holds(a.cumsum(-3), "no axis -3");
    assert_holds(a.permuted_axes([0]), "not an order of the axes");
    assert_holds(a.reshape([4, -1]), "[2, 3] to [4, -1]");
    assert_holds(a.broadcast([3, 3]), "[2, 3] to [3, 3]");
    assert_holds(x.diagonal(0), "has no diagonal");
    let joined = Array::concatenate([&a, &a.t()], 0).unwrap_err().to_string();
    assert!(joined.contains("[2, 3] and [3, 2] along axis 0"), "{joined}");
    assert!(Array::stack([&a, &x], 1).is_err() && Array::<u8>::stack([], 0).is_err());
    assert_holds(x.take(&indices(4), 0), "index 4 is outside axis 0");
    assert_holds(x.take(&indices(-5), 0), "index -5 is outside axis 0");
    assert_holds(x.take(&Array::scalar(runtime, u64::MAX), 0), "is outside");
    assert_holds(Array::from_shape_vec(runtime, [2, 2], vec![1]), "1 values");
    assert_holds(Array::arange(runtime, 0, 5, 0), "cannot count from 0 to 5 in steps of 0");
    assert_holds(Array::arange(runtime, 0.0, f64::NAN, 1.0), "cannot count from 0.0 to NaN");
    assert_holds(Array::<u8>::zeros(runtime, [1; 33]), "32 axes");
    assert_holds(Array::random_integers(runtime, 3, 5..5, 1), "no integers");
    assert_holds(&x * Array::ones(&cores(), 4), "different runtimes");
    assert!(a.get(1).is_err() && a.set([0, 3], 1.0).is_err() && a.item().is_err());
}

#[test]
fn the_first_error_travels_and_leaves_a_target_alone() {
    let runtime = &cores();
    let (a, x) = (Array::<f32>::ones(runtime, [2, 3]), Array::<f32>::ones(runtime, 4));
    let bad = &a * &x;
    let first = bad.check().unwrap_err().to_string();
    let later = (2.0 * &x + bad.exp().t().dot(&a)).sum_axis(5);
    let tasks = tasks_of(runtime, || {
        let errors = [
            later.item().err(),
            x.assign(&later).err(),
            later.assign(1.0).err(),
            later.wait().err(),
        ];
        assert!(errors.into_iter().all(|error| error.unwrap().to_string() == first));
        assert_eq!(later.to_string(), format!("<error: {first}>"));
        assert!(x.assign(&a).is_err() && x.broadcast([2, 4]).assign(0.0).is_err());
    });
    assert_eq!((tasks, x.to_vec().unwrap()), (0, vec![1.0; 4]));
}

#[test]
fn a_failed_update_spoils_the_array_and_its_aliases_until_it_is_overwritten() {
    let runtime = &cores();
    let x = Array::from_vec(runtime, vec![1, 2, 3]);
    let (earlier, mut tail) = (&x * 2, x.slice(s![1..]));
    tail += &x;
    assert!(x.to_vec().unwrap_err().to_string().contains("[2] and [3]"));
    assert!(tail.assign(0).is_err());
    assert_eq!(earlier.to_vec().unwrap(), [2, 4, 6]);
    x.assign(&earlier).unwrap();
    assert_eq!(tail.to_vec().unwrap(), [4, 6]);
}

#[test]
fn a_failed_task_and_a_lack_of_memory_are_reported_by_reads() {
    let runtime = &cores();
    let x = Array::<f32>::zeros(runtime, 8);
    runtime.task("broken", x.write().unwrap()).try_cpu(|_| Err("no")).submit().unwrap();
    assert!(
        matches!((&x + 1.0).sum().item(), Err(Error::TaskFailed { task, .. }) if task == "broken")
    );
    x.assign(2.0).unwrap();
    assert_eq!(x.sum().item().unwrap(), 16.0);
    let error = Array::<f32>::ones(runtime, 1 << 50).to_vec().unwrap_err().to_string();
    assert!(error.contains("host memory") && error.contains(file!()), "{error}");
}
