//! Programs that would be unsound, and must not compile.
//!
//! Stable rustdoc accepts any error in place of the stated one. So each program has a twin that
//! differs only in the offending statements, and must compile.

/// Makes both doctests. Each is the body of a function that has a `runtime` and a vector `x`.
/// Some lifetime errors have no code to state.
macro_rules! misuse {
    ($name:ident: $($shared:literal)? refused$(($code:ident))? $bad:literal accepted $good:literal)
    => {
        #[doc = misuse!(
            @doctest concat!("compile_fail", $(",", stringify!($code))?), $($shared)? $bad
        )]
        #[doc = misuse!(@doctest "no_run", $($shared)? $good)]
        mod $name {}
    };
    (@doctest $kind:expr, $($code:literal)+) => {
        concat!(
            "```", $kind, "\n",
            "use std::{cell::Cell, rc::Rc, sync::Arc, sync::mpsc::channel};\n",
            "use quadriga::{MatrixViewMut, Result, Runtime, Vector};\n",
            "fn program(runtime: Runtime, x: Vector<i32>) -> Result<()> {\n",
            $($code, "\n",)+
            "Ok(()) }\n```"
        )
    };
}

misuse! { a_cpu_view_cannot_escape:
    "let (out, _in) = channel();
     let task = runtime.task(\"leak\", x.read());"
    refused(E0521) "task.cpu(move |x| out.send(x).unwrap()).submit()?;"
    accepted       "task.cpu(move |x| out.send(x.to_vec()).unwrap()).submit()?;"
}

misuse! { a_column_of_a_matrix_view_cannot_escape:
    "let (out, _in) = channel();
     let task = runtime.task(\"leak\", runtime.zeros_matrix::<i32>(2, 2).read());"
    refused(E0521) "task.cpu(move |a| out.send(a.column(0)).unwrap()).submit()?;"
    accepted       "task.cpu(move |a| out.send(a.column(0).to_vec()).unwrap()).submit()?;"
}

misuse! { a_view_cannot_escape_into_another_operand:
    "let kept = runtime.object(Vec::<&i32>::new());
     let task = runtime.task(\"leak\", (x.read(), kept.read_write()));"
    refused(E0521) "task.cpu(|(x, kept)| kept.push(&x[0])).submit()?;"
    accepted       "task.cpu(|(_, kept)| kept.push(&0)).submit()?;"
}

misuse! { a_device_view_cannot_escape:
    "let (out, _in) = channel();
     let task = runtime.task(\"leak\", x.read());"
    refused(E0521) "task.opencl(move |_, x| Ok(out.send(x).unwrap())).submit()?;"
    accepted       "task.opencl(move |_, x| Ok(out.send(x.len()).unwrap())).submit()?;"
}

misuse! { a_viewed_slice_cannot_escape:
    "let mut kept = None;"
    refused(E0521) "x.view(|x| kept = Some(x))?;"
    accepted       "x.view(|x| kept = Some(x.to_vec()))?;"
}

misuse! { a_viewed_slice_cannot_be_returned:
    refused        "x.view(|x| x.first())?;"
    accepted       "x.view(|x| x.first().copied())?;"
}

misuse! { a_read_vector_cannot_be_written:
    refused(E0594) "runtime.task(\"write\", x.read()).cpu(|x| x[0] = 1).submit()?;"
    accepted       "runtime.task(\"write\", x.read_write()).cpu(|x| x[0] = 1).submit()?;"
}

misuse! { a_read_matrix_cannot_be_written:
    "let a = runtime.zeros_matrix::<i32>(2, 2);"
    refused(E0594) "runtime.task(\"write\", a.read()).cpu(|mut a| a[(0, 0)] = 1).submit()?;"
    accepted       "runtime.task(\"write\", a.read_write()).cpu(|mut a| a[(0, 0)] = 1).submit()?;"
}

misuse! { a_task_outside_a_scope_cannot_borrow:
    "let local = 1;
     let task = runtime.task(\"borrow\", x.write());"
    refused(E0597) "task.cpu(|x| x.fill(local)).submit()?;"
    accepted       "task.cpu(move |x| x.fill(local)).submit()?;"
}

misuse! { a_callback_outside_a_scope_cannot_borrow:
    "let local = 1;
     let task = runtime.task(\"borrow\", ()).cpu(|()| ());"
    refused(E0373) "task.on_done(|_| println!(\"{local}\")).submit()?;"
    accepted       "task.on_done(move |_| println!(\"{local}\")).submit()?;"
}

misuse! { a_task_cannot_borrow_its_scopes_own_locals:
    "let outer = 1;
     runtime.scope(|scope| {
         let inner = 1;
         let task = scope.task(\"borrow\", x.write());"
    refused(E0373) "task.cpu(|x| x.fill(inner)).submit() })?;"
    accepted       "task.cpu(|x| x.fill(outer)).submit() })?;"
}

misuse! { a_handle_cannot_borrow_its_scopes_own_locals:
    "let outer = vec![1];
     runtime.scope(|scope| {
         let inner = vec![1];"
    refused(E0597) "scope.borrow(&inner).to_vec() })?;"
    accepted       "scope.borrow(&outer).to_vec() })?;"
}

misuse! { a_task_cannot_be_submitted_after_its_scope:
    "let (local, mut kept) = (1, None);
     runtime.scope(|scope| {
         let task = scope.task(\"late\", x.write()).cpu(|x| x.fill(local));"
    refused(E0521) "Ok(kept = Some(task)) })?;"
    accepted       "Ok(kept = Some(task.submit()?)) })?;"
}

misuse! { memory_lent_for_writing_cannot_be_read_during_the_scope:
    "let mut values = vec![1];
     runtime.scope(|scope| {
         let lent = scope.borrow_mut(&mut values);"
    refused(E0502) "Ok(values.to_vec()) })?;"
    accepted       "lent.to_vec() })?;"
}

misuse! { memory_lent_for_reading_cannot_be_written_during_the_scope:
    "let mut values = vec![1];
     runtime.scope(|scope| {
         drop(scope.borrow(&values));"
    refused(E0502) "Ok(values.clear()) })?;"
    accepted       "Ok(()) })?; values.clear();"
}

misuse! { a_lent_matrix_cannot_be_touched_during_the_scope:
    "let mut values = vec![1];
     runtime.scope(|scope| {
         let lent = scope.borrow_matrix_mut(MatrixViewMut::new(&mut values, 1, 1, 1).unwrap());"
    refused(E0502) "Ok(values.to_vec()) })?;"
    accepted       "lent.to_vec() })?;"
}

misuse! { an_object_that_is_not_sync_cannot_be_shared:
    "let cell = runtime.object(Cell::new(1));"
    refused(E0277) "runtime.task(\"set\", cell.read()).cpu(|cell| cell.set(2)).submit()?;"
    accepted       "runtime.task(\"set\", cell.read_write()).cpu(|cell| cell.set(2)).submit()?;"
}

misuse! { an_object_must_be_send:
    refused(E0277) "runtime.object(Rc::new(1));"
    accepted       "runtime.object(Arc::new(1));"
}

misuse! { a_cpu_body_must_be_send:
    "let (rc, arc) = (Rc::new(1), Arc::new(1));
     let task = runtime.task(\"fill\", x.write());"
    refused(E0277) "task.cpu(move |x| x.fill(*rc)).submit()?;"
    accepted       "task.cpu(move |x| x.fill(*arc)).submit()?;"
}

misuse! { an_opencl_body_must_be_send:
    "let (rc, arc) = (Rc::new(1), Arc::new(1));
     let task = runtime.task(\"count\", x.read());"
    refused(E0277) "task.opencl(move |_, x| Ok(assert_eq!(x.len(), *rc))).submit()?;"
    accepted       "task.opencl(move |_, x| Ok(assert_eq!(x.len(), *arc))).submit()?;"
}
